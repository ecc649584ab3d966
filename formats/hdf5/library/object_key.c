#include "formats/hdf5/library/object_key.h"

#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    ObjectKey key;
    int64_t number;
} Entry;

ObjectKey h5_object_key(hid_t object)
{
    char path[PATH_MAX];
    struct stat file = {0};
    hobj_ref_t address = 0;
    /* HDF5's own number for a file changes each time that it is opened. */
    if (H5Fget_name(object, path, sizeof path) > 0)
        stat(path, &file);
    H5Rcreate(&address, object, ".", H5R_OBJECT, -1);
    return (ObjectKey){file.st_dev, file.st_ino, address};
}

ObjectKey h5_link_key(hid_t group, const H5L_info_t *link, ObjectKey near)
{
    haddr_t address = HADDR_UNDEF;
#if H5_VERSION_GE(1, 12, 0)
    H5VLnative_token_to_addr(group, link->u.token, &address);
#else
    (void)group;
    address = link->u.address;
#endif
    near.address = address;
    return near;
}

static int compare_keys(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(ObjectKey));
}

int64_t *object_table_find(const ObjectTable *table, ObjectKey key)
{
    Entry *const *found = tfind(&key, &table->tree, compare_keys);
    return found ? &(*found)->number : NULL;
}

int64_t *object_table_add(ObjectTable *table, ObjectKey key, int64_t number)
{
    int64_t *known = object_table_find(table, key);
    Entry *entry = known ? NULL : note_allocation(malloc(sizeof *entry));
    if (!entry)
        return known;
    *entry = (Entry){key, number};
    if (note_allocation(tsearch(entry, &table->tree, compare_keys)))
        return &entry->number;
    free(entry);
    return NULL;
}

void object_table_free(ObjectTable *table)
{
    tdestroy(table->tree, free);
    table->tree = NULL;
}
