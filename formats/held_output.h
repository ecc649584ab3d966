/* An output file that stays open while one job after another adds results to it. */
#ifndef FORMATS_HELD_OUTPUT_H
#define FORMATS_HELD_OUTPUT_H

#include "core/string_list.h"
#include "formats/files/staged_file.h"

typedef struct HeldOutput HeldOutput;

typedef struct {
    /* Sets `found` to whether anything lies at that path from the root. */
    bool (*holds)(const HeldOutput *held, const char *path, bool *found, Error *error);
    /* After the last sink's commit. The file is then ready to seal and publish. */
    bool (*finish)(HeldOutput *held, Error *error);
    /* After the last sink is closed. Discards the file unless it was published. */
    void (*release)(HeldOutput *held);
} HeldOutputOps;

struct HeldOutput {
    StringList paths;   /* from the root, of all the results, in the order to list them */
    bool starts_afresh; /* any old file is replaced whole, and not added to */

    /* The first sink sets these. */
    const HeldOutputOps *ops;
    void *state;
    StagedFile *file;
};

#endif
