/* The attributes by which a variable names its companions: the variables that say where and when
 * its values lie. Call these within dataset_enter. */
#ifndef FORMATS_CF_REFERENCES_H
#define FORMATS_CF_REFERENCES_H

#include "formats/dataset/dataset.h"

typedef enum {
    REFERENCE_COORDINATES, /* auxiliary and scalar ones */
    REFERENCE_GRID_MAPPING,
    REFERENCE_CELL_MEASURES,
    REFERENCE_BOUNDS,
    REFERENCE_CLIMATOLOGY,
    REFERENCE_FORMULA_TERMS,
    REFERENCE_OTHERS, /* not CF's: more coordinates, as other_coordinates.h has it */
    REFERENCES
} Reference;

extern const char *const REFERENCE_ATTRIBUTES[REFERENCES];

/* Adds the attribute's value, and to that of REFERENCE_COORDINATES what its group gives it. */
void cf_add_reference(Variable *variable, Reference reference, Text *value);

/* Adds the names of all its auxiliary and scalar coordinates, those that its group gives it
 * included, with spaces between them. */
void cf_add_coordinate_names(Variable *variable, Text *names);

/* Adds the name of its bounds, if it has any, and says which attribute gives that. */
Reference cf_add_bounds_name(Variable *variable, Text *name);

/* A word of such an attribute. */
typedef struct {
    char *text;     /* without its colon */
    bool has_colon; /* it is a role, as in "area: cell_area", or a mapping, as in "crs: x y" */
    bool is_name;   /* of a variable */
} Word;

/* Cuts the next word off `*rest`, which may be NULL. False at the end. */
bool reference_next_word(Reference reference, char **rest, Word *word);

/* Adds the paths of the variables that the attribute's `value` names beside `path`. Cuts the value
 * up. False if memory ran out. */
bool reference_add_paths(Reference reference, Text *value, const char *path, StringList *paths);

/* The same for all such attributes of a variable. */
bool cf_add_companion_paths(Variable *variable, const char *path, StringList *paths);

#endif
