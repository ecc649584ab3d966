#include "core/growth.h"

#include "core/error.h"

#include <stdlib.h>
#include <string.h>

bool array_grow(void *items, int count, size_t size)
{
    /* The room doubles at each power of two. */
    if (count & (count - 1))
        return true;
    void *old;
    memcpy((void *)&old, items, sizeof old);
    void *grown = note_allocation(realloc(old, (2 * (size_t)count + 1) * size));
    if (grown)
        memcpy(items, (void *)&grown, sizeof grown);
    return grown != NULL;
}
