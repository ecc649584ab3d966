/* Tells HDF5's objects apart, also across files and after they are closed. */
#ifndef FORMATS_HDF5_OBJECT_KEY_H
#define FORMATS_HDF5_OBJECT_KEY_H

#include "formats/hdf5/library/library.h"

#include <stdint.h>

typedef struct {
    uint64_t device, inode; /* of its file */
    uint64_t address;
} ObjectKey;

/* Of an open group or dataset. Whatever cannot be found out is 0. */
ObjectKey h5_object_key(hid_t object);

/* That of the object which a hard link in `group` leads to. `near` is of any object in its file. */
ObjectKey h5_link_key(hid_t group, const H5L_info_t *link, ObjectKey near);

/* Numbers for keys. All zeros is an empty table. */
typedef struct {
    void *tree;
} ObjectTable;

/* The key's number, or NULL if it has none. */
int64_t *object_table_find(const ObjectTable *table, ObjectKey key);

/* The same, but a key that has none gets `number`. NULL if memory ran out. */
int64_t *object_table_add(ObjectTable *table, ObjectKey key, int64_t number);

void object_table_free(ObjectTable *table);

#endif
