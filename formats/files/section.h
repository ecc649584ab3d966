/* Bytes that a format draws from a file, and that are then read as a file of their own: an
 * archive's member, or a variable whose records lie between those of others. */
#ifndef FORMATS_FILES_SECTION_H
#define FORMATS_FILES_SECTION_H

#include "formats/files/input.h"

typedef struct Section Section;

typedef struct {
    /* Fills `data` with bytes that lie within the section. Threads call it at once, unless the
     * section is sequential; then each call goes on where the last one ended. */
    bool (*read)(Section *section, void *data, int64_t bytes, int64_t offset, Error *error);
    /* These may be NULL. The first is for input_finish; the second frees what the format adds. */
    bool (*finish)(Section *section, Error *error);
    void (*close)(Section *section);
} SectionOps;

/* A format's own type begins with this, and comes from `allocate`. */
struct Section {
    const SectionOps *ops;
    Input *file;
    const char *label; /* for messages; borrowed */
    int64_t bytes;
    bool is_sequential;
};

/* Takes the section over, whatever the result, and shares its file. */
Input *input_open_section(Section *section, Error *error);

#endif
