/* Gives an output those companions of its inputs that are still true of it. */
#ifndef FORMATS_CF_OUTPUT_COMPANIONS_H
#define FORMATS_CF_OUTPUT_COMPANIONS_H

#include "formats/cf/companion.h"
#include "formats/cf/file_plan.h"
#include "formats/metadata/kept_coordinates.h"

/* A variable to be made beside the output. */
typedef struct {
    const char *path;
    Variable *original; /* whose _FillValue it will have, and whose type if that is text */
    DType dtype;        /* DTYPE_NONE for text */
    Shape shape;
    int place[MOST_COMPANION_AXES];             /* the output's axis, or NO_PLACE for its own */
    const char *dimension[MOST_COMPANION_AXES]; /* the name that its own should have */
    bool is_characters; /* its text is single characters, which write_numbers takes as bytes */
} NewCompanion;

/* What a format does for that. */
typedef struct {
    /* Whether a new variable may have the path. */
    bool (*is_free)(void *context, const char *path);
    /* With its dimensions. To be closed. */
    Variable *(*create)(void *context, const NewCompanion *wanted, Error *error);
    /* Called when a variable's attributes have changed. May be NULL. */
    bool (*store_attributes)(void *context, Variable *variable, Error *error);
    void *context;
    const FilePlan *plan; /* NULL if no other result shares the output's group */
    bool has_characters;  /* else a text that was stored as characters becomes a string */
} CompanionWriter;

/* Once the output has its dimensions and attributes. One that the file has already is shared if it
 * is the same, and otherwise the new one gets a number. An attribute that --attr gives is left
 * alone. `writer` is NULL if nothing can lie beside the output. Adds a line to `losses` if it must
 * go without its grid. */
bool cf_write_companions(Variable *output, const CompanionWriter *writer,
                         const KeptCoordinates *kept, const OutputOptions *options,
                         const Result *result, Text *losses, Error *error);

#endif
