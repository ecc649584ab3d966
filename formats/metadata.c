#include "formats/metadata.h"

#include <stdlib.h>
#include <string.h>

bool metadata_join(Metadata *joined, const Metadata *next)
{
    for (int axis = 0; axis < MAX_RANK; axis++) {
        Dimension *own = &joined->dimension[axis];
        const Dimension *other = next ? &next->dimension[axis] : &(Dimension){0};
        own->joined = axis == 0;
        own->has_coordinates &= other->has_coordinates;
        if (own->name && other->name && strcmp(own->name, other->name) != 0)
            own->has_coordinates = false;
        if (!own->name && other->name) {
            if (!string_list_add(&joined->names, other->name))
                return false;
            *own = (Dimension){joined->names.items[joined->names.count - 1], joined, .step = 1};
        }
    }
    if (next && joined->units.length == 0)
        text_add(&joined->units, text_string(&next->units));
    if (joined->units.failed)
        return false;
    for (int i = 0; next && i < next->holders.count; i++)
        if (!string_list_add(&joined->holders, next->holders.items[i]))
            return false;
    if (next)
        stamps_add_all(&joined->stamps, &next->holders, NULL);
    if (!next || joined->files.count == 0) {
        /* No attribute is true of a file that has none. */
        string_list_free(&joined->files);
        string_list_free(&joined->datasets);
        return true;
    }
    return string_list_add(&joined->files, next->files.items[0]) &&
           string_list_add(&joined->datasets, next->datasets.items[0]);
}

bool metadata_check_unchanged(const Metadata *metadata, const char *label, Error *error)
{
    /* A lone file is watched through its descriptor, so a new one may take its name meanwhile. */
    if (!metadata || (metadata->holders.count == 1 && metadata->files.count == 1 &&
                      (strcmp(metadata->holders.items[0], metadata->files.items[0]) == 0 ||
                       strcmp(metadata->files.items[0], "-") == 0)))
        return true;
    FileStamps now = {0};
    stamps_add_all(&now, &metadata->holders, NULL);
    return memcmp(&now.digest, &metadata->stamps.digest, sizeof now.digest) == 0 ||
           fail(error, ERROR_DATA,
                "%s: a file that holds its data changed while it was read; run again when it is "
                "complete",
                label);
}

void metadata_free(Metadata *metadata)
{
    if (!metadata)
        return;
    string_list_free(&metadata->files);
    string_list_free(&metadata->datasets);
    string_list_free(&metadata->holders);
    string_list_free(&metadata->names);
    text_free(&metadata->units);
    free(metadata);
}
