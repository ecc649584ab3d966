#include "formats/dataset/contents.h"

#include "core/error.h"

#include <stdlib.h>

bool contents_add(Contents *contents, Reach reach, const char *path)
{
    Content *items =
        note_allocation(realloc(contents->item, ((size_t)contents->count + 1) * sizeof *items));
    if (!items)
        return false;
    contents->item = items;
    items[contents->count++] = (Content){.reach = reach};
    return string_list_add(&items[contents->count - 1].paths, path);
}

void contents_free(Contents *contents)
{
    for (int i = 0; i < contents->count; i++)
        string_list_free(&contents->item[i].paths);
    free(contents->item);
    *contents = (Contents){0};
}
