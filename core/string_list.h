/* A growing list of owned strings. */
#ifndef CORE_STRING_LIST_H
#define CORE_STRING_LIST_H

#include <stdbool.h>

typedef struct {
    char **items;
    int count;
} StringList;

/* Appends a copy; false if memory ran out. */
bool string_list_add(StringList *list, const char *string);
bool string_list_has(const StringList *list, const char *string);
void string_list_free(StringList *list);

#endif
