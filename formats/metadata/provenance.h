/* What a result has to do with the variables that it was computed from. */
#ifndef FORMATS_METADATA_PROVENANCE_H
#define FORMATS_METADATA_PROVENANCE_H

#include "formats/metadata/metadata.h"

/* How much of what is said of some values is true of others that are made from them. */
typedef enum {
    KEEPS_NOTHING,
    KEEPS_UNITS,    /* as a standard deviation does */
    KEEPS_QUANTITY, /* and so its names: they are only moved, selected, averaged or ranked */
} Likeness;

/* All of it is borrowed. All zeros knows nothing. */
typedef struct {
    const Metadata *const *input; /* all that it depends on, those that it is `like` first */
    int inputs;
    int like; /* how many of those `keeps` and `continues_methods` speak of */
    Likeness keeps;
    const char *methods;             /* for CF's cell_methods; or NULL */
    bool continues_methods;          /* the inputs' own come before those */
    const Dimension *const *indexed; /* of which it takes just one index, and has no axis */
    int indexed_dimensions;
} Provenance;

#endif
