/* The numbers that stand for missing values in stored data. */
#ifndef CORE_FILL_H
#define CORE_FILL_H

#include "core/number.h"

enum { MOST_MARKS = 16 }; /* that a file's attributes may give */

/* Stored values that mean "missing". */
typedef struct {
    int count;
    Number value[MOST_MARKS + 2]; /* with room for netCDF's default, and that of missing= */
} Marks;

/* What a result stores in place of its missing values. All zeros leaves them as they are. */
typedef struct {
    bool is_set;
    Number value;
    bool is_reserved;   /* the file will say so, so a real value that equals it is a fault */
    bool spares_floats; /* a result of a float type keeps its NaN all the same */
    Marks old;          /* that mean "missing" in the result, besides NaN */
} Fill;

#endif
