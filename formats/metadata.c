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
            *own = (Dimension){0};
    }
    if (!next || joined->files.count == 0) {
        /* No attribute is true of a file that has none. */
        string_list_free(&joined->files);
        string_list_free(&joined->datasets);
        return true;
    }
    return string_list_add(&joined->files, next->files.items[0]) &&
           string_list_add(&joined->datasets, next->datasets.items[0]);
}

void metadata_free(Metadata *metadata)
{
    if (!metadata)
        return;
    string_list_free(&metadata->files);
    string_list_free(&metadata->datasets);
    string_list_free(&metadata->names);
    free(metadata);
}
