#include "core/string_list.h"

#include "core/error.h"

#include <stdlib.h>
#include <string.h>

bool string_list_add(StringList *list, const char *string)
{
    char **items = note_allocation(realloc(list->items, ((size_t)list->count + 1) * sizeof *items));
    if (!items)
        return false;
    list->items = items;
    items[list->count] = note_allocation(strdup(string));
    if (!items[list->count])
        return false;
    list->count++;
    return true;
}

bool string_list_has(const StringList *list, const char *string)
{
    for (int i = 0; i < list->count; i++)
        if (strcmp(list->items[i], string) == 0)
            return true;
    return false;
}

void string_list_free(StringList *list)
{
    for (int i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (StringList){0};
}
