#include "formats/hdf5/read/stored_chunks.h"

#include "core/io.h"
#include "core/sizes.h"
#include "formats/hdf5/library/files.h"
#include "formats/hdf5/library/shapes.h"

#define CAN_LOCATE_CHUNKS H5_VERSION_GE(1, 10, 5)

/* Locating a chunk walks the whole index, and each entry takes as long as reading so many bytes. */
enum { BYTES_PER_ENTRY = 512, FEWEST_DIRECT_BYTES = 1 << 16 };
/* It takes less in an index that stays in the library's cache. */
enum { MOST_CACHED_ENTRIES = H5_METADATA_BYTES / 64, BYTES_PER_CACHED_ENTRY = 128 };

/* Releases disagree on whether addresses count a user block, and some misplace the chunks of the
 * newer indexes. */
static int trusted_descriptor(hid_t dataset)
{
    hid_t file = H5Iget_file_id(dataset);
    hid_t creation = H5Fget_create_plist(file);
    H5D_chunk_index_t index;
    hsize_t user_block;
    bool trusted = CAN_LOCATE_CHUNKS && H5Dget_chunk_index_type(dataset, &index) >= 0 &&
                   index == H5D_CHUNK_IDX_BTREE && H5Pget_userblock(creation, &user_block) >= 0 &&
                   user_block == 0;
    h5_release(creation);
    h5_release(file);
    return trusted ? h5_descriptor(dataset) : -1;
}

StoredChunks stored_chunks_of(hid_t dataset, const char *label, const Shape *shape,
                              const Shape *chunks)
{
    int64_t entries = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        entries *= divide_up(shape->dim[axis], chunks->dim[axis]);
    int64_t each = entries <= MOST_CACHED_ENTRIES ? BYTES_PER_CACHED_ENTRY : BYTES_PER_ENTRY;
    return (StoredChunks){dataset, shape->rank, trusted_descriptor(dataset),
                          max64(min64(entries, INT32_MAX) * each, FEWEST_DIRECT_BYTES), label};
}

/* Where a chunk of so many bytes starts in the file, or -1 if the library should read it. */
static int64_t locate(const StoredChunks *stored, const hsize_t *offset, hsize_t bytes,
                      uint32_t *skipped)
{
    haddr_t address = HADDR_UNDEF;
    hsize_t listed = 0;
#if CAN_LOCATE_CHUNKS
    if (stored->fd < 0 || bytes < (hsize_t)stored->direct_bytes ||
        H5Dget_chunk_info_by_coord(stored->dataset, offset, skipped, &address, &listed) < 0)
        return -1;
#else
    (void)stored, (void)offset, (void)skipped;
#endif
    return listed == bytes && address < INT64_MAX / 4 ? (int64_t)address : -1;
}

int64_t stored_chunks_locate(const StoredChunks *stored, const int64_t *origin, int64_t bytes)
{
    hsize_t offset[H5S_MAX_RANK];
    h5_position(origin, stored->rank, offset);
    /* As for a whole chunk, both ways through the index must agree. */
    hsize_t listed = 0;
    h5_lock(stored->label);
    bool fits = H5Dget_chunk_storage_size(stored->dataset, offset, &listed) >= 0 &&
                listed == (hsize_t)bytes;
    int64_t address = fits ? locate(stored, offset, listed, &(uint32_t){0}) : -1;
    h5_unlock();
    return address;
}

bool h5_read_stored_chunk(hid_t dataset, const hsize_t *offset, uint8_t *buffer, size_t capacity,
                          uint32_t *skipped)
{
#if H5_VERSION_GE(2, 0, 0)
    return H5Dread_chunk2(dataset, H5P_DEFAULT, offset, skipped, buffer, &capacity) >= 0;
#else
    (void)capacity;
    return H5Dread_chunk(dataset, H5P_DEFAULT, offset, skipped, buffer) >= 0;
#endif
}

int64_t stored_chunks_fetch(const StoredChunks *stored, const int64_t *origin, uint8_t *buffer,
                            int64_t capacity, uint32_t *skipped)
{
    hsize_t offset[H5S_MAX_RANK];
    h5_position(origin, stored->rank, offset);
    hsize_t bytes = 0;
    h5_lock(stored->label);
    bool listed = H5Dget_chunk_storage_size(stored->dataset, offset, &bytes) >= 0;
    bool fetched = listed && bytes > 0 && bytes <= (hsize_t)capacity;
    int64_t address = fetched ? locate(stored, offset, bytes, skipped) : -1;
    if (fetched && address < 0)
        fetched = h5_read_stored_chunk(stored->dataset, offset, buffer, (size_t)capacity, skipped);
    h5_unlock();
    if (address >= 0)
        fetched = read_at(stored->fd, buffer, (int64_t)bytes, address) == (int64_t)bytes;
    if (listed && bytes > (hsize_t)capacity)
        return bytes > INT64_MAX ? INT64_MAX : (int64_t)bytes;
    return fetched ? (int64_t)bytes : 0;
}
