#include "formats/hdf5/library/attribute_memory.h"

#include "core/sizes.h"
#include "formats/hdf5/library/stated_lengths.h"

/* Measuring holds up to so many copies of the attributes, of which the fixed overhead has a share.
 */
enum { MEASURING_COPIES = 4, SPARE_BYTES = 32 << 20 };

/* Of the heap for attributes that are too large or too many for the header. Loads none of them. */
static int64_t dense_bytes(hid_t object)
{
#if H5_VERSION_GE(1, 12, 0)
    H5O_native_info_t info;
    bool known = H5Oget_native_info(object, &info, H5O_NATIVE_INFO_META_SIZE) >= 0;
#else
    H5O_info_t info;
    bool known = H5Oget_info2(object, &info, H5O_INFO_META_SIZE) >= 0;
#endif
    hsize_t room = 0;
    hid_t file = H5Iget_file_id(object);
    H5Fget_filesize(file, &room);
    h5_release(file);
    return known && info.meta_size.attr.heap_size <= room ? (int64_t)info.meta_size.attr.heap_size
                                                          : 0;
}

static herr_t add_bytes(hid_t object, const char *name, const H5A_info_t *about, void *total)
{
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    if (attribute >= 0)
        *(int64_t *)total +=
            (int64_t)about->data_size + max64(h5_attribute_stated_bytes(attribute), 0);
    h5_release(attribute);
    return 0;
}

int64_t h5_attribute_bytes(hid_t object, int64_t limit)
{
    int64_t dense = dense_bytes(object);
    int64_t total = 0;
    if (dense * MEASURING_COPIES - SPARE_BYTES <= limit)
        H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, add_bytes, &total);
    return max64(dense, total);
}
