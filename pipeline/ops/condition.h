/* Tells a matrix that only rounding keeps from being singular. */
#ifndef PIPELINE_OPS_CONDITION_H
#define PIPELINE_OPS_CONDITION_H

#include <stdbool.h>
#include <stddef.h>

/* The real routines or the complex ones, which differ only in their last workspace. */
typedef struct {
    void (*getrf)(const int *m, const int *n, double *a, const int *lda, int *pivot, int *info);
    void (*gecon)(const char *which_norm, const int *n, const double *a, const int *lda,
                  const double *norm, double *reciprocal, double *work, void *more_work, int *info,
                  size_t which_length);
} ConditionLapack;

typedef struct {
    int order;
    int parts;             /* 2 for complex numbers, else 1 */
    double *matrix;        /* in Fortran order */
    const double *factors; /* its LU factors */
    double *work;          /* 6 * order */
    int *integers;         /* order */
} Factored;

/* Whether the condition number is over 1 / epsilon, and stays so if the rows and columns are scaled
 * alike: unknowns in very different units do no harm. May spoil the matrix. */
bool is_nearly_singular(const ConditionLapack *lapack, const Factored *factored, double epsilon);

#endif
