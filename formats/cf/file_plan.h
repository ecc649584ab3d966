/* The names that a job's results take in one file, and what must make way for them. */
#ifndef FORMATS_CF_FILE_PLAN_H
#define FORMATS_CF_FILE_PLAN_H

#include "formats/dataset/dataset.h"
#include "formats/names/output_name.h"

/* Ends the name of a dimension or a companion whose own name another has. */
#define SECOND_NAME "_2"

/* Lists of paths from the root. All zeros is empty. */
typedef struct {
    StringList results;    /* those of later jobs on a HeldOutput too */
    StringList rows;       /* the results that have one axis */
    StringList dimensions; /* of the results, where their coordinates would lie */
    StringList scaled;     /* of those, the ones that one of several results has coordinates for */
    StringList companions; /* that their inputs would give them */
    bool is_an_input;      /* the old file is. This and the last are known only with --force */
} FilePlan;

/* Replaces what the plan had. Whatever the result, call file_plan_free. */
bool file_plan_make(FilePlan *plan, const NewSink *wanted, int count, Error *error);

void file_plan_free(FilePlan *plan);

/* Whether a result will be the coordinates of that dimension of the variable at `path`. Accepts
 * NULL for no plan. */
bool file_plan_has_coordinates(const FilePlan *plan, const char *path, const char *dimension);

/* Whether a dimension without coordinates should take a number, and leave its name to another
 * result that has them. Accepts NULL for no plan. */
bool file_plan_reserves(const FilePlan *plan, const char *path, const char *dimension);

/* What only the variables that the results replace have any use for, and the results renew. */
typedef struct {
    StringList companions;  /* to be removed */
    StringList coordinates; /* of dimensions, which must then no longer name those */
} Orphans;

/* Looks at the file as it is, within dataset_enter. Whatever the result, call orphans_free. */
bool orphans_find(Orphans *orphans, Dataset *old, const FilePlan *plan, Error *error);

void orphans_free(Orphans *orphans);

#endif
