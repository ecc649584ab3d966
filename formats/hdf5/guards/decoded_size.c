#include "formats/hdf5/guards/decoded_size.h"

#include "core/sizes.h"
#include "formats/hdf5/library/filters.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/library/types.h"
#include "formats/hdf5/read/stored_chunks.h"

#include <stdlib.h>
#include <string.h>

/* Beside a coder's own results. */
enum { CANNOT_TELL = CODEC_WRONG_CHECKSUM - 1 };

enum { CHECKSUM_BYTES = 4, SCALEOFFSET_HEADER_BYTES = 21 };

/* The places of the parameters of scaleoffset and nbit. */
enum { SCALE_TYPE = 0, SCALE_FACTOR = 1, NBIT_IS_IDLE = 1, ELEMENTS = 2, CLASS = 3, SIZE = 4 };
enum { NBIT_PRECISION = 6, NBIT_ATOMIC = 1 };

static int64_t leading_number(Coding coding)
{
    uint32_t number = 0;
    memcpy(&number, coding.in, (size_t)min64(coding.bytes, sizeof number));
    return number;
}

/* These two filters unpack as many elements as their parameters say, however short the chunk is. */
static int64_t unpacked_bytes(Coding coding, int64_t header, int64_t bits)
{
    int64_t count = coding.parameter[ELEMENTS];
    int64_t size = coding.parameter[SIZE];
    bool fits = size <= UINT16_MAX && bits <= 8 * size &&
                coding.bytes >= header + divide_up(count * bits, 8);
    return fits ? count * size : CODEC_DAMAGED;
}

static int64_t built_in_bytes(int id, Coding coding)
{
    const unsigned *parameter = coding.parameter;
    if (id == H5Z_FILTER_SZIP)
        return leading_number(coding);
    if (id == H5Z_FILTER_NBIT && parameter[NBIT_IS_IDLE])
        return coding.bytes;
    if (id == H5Z_FILTER_NBIT)
        return unpacked_bytes(coding, 0,
                              parameter[CLASS] == NBIT_ATOMIC ? parameter[NBIT_PRECISION] : 0);
    if (id != H5Z_FILTER_SCALEOFFSET)
        return CANNOT_TELL;
    if (parameter[SCALE_TYPE] == H5Z_SO_INT && parameter[SCALE_FACTOR] == 8 * parameter[SIZE])
        return coding.bytes;
    return unpacked_bytes(coding, SCALEOFFSET_HEADER_BYTES, leading_number(coding));
}

/* Whether a filter beneath number `index` needs the contents to tell its size. */
static bool contents_matter(hid_t creation, int index, uint32_t skipped)
{
    for (int i = 0; i < index; i++) {
        int id = h5_filter(creation, i).id;
        if (!(skipped >> i & 1) && id != CODEC_SHUFFLE && id != CODEC_FLETCHER32)
            return true;
    }
    return false;
}

/* Returns as a coder does, or CANNOT_TELL. The chunk is in `buffer[0]`. */
static int64_t follow_filters(hid_t creation, uint32_t skipped, uint8_t *buffer[2], int64_t bytes,
                              int64_t capacity)
{
    for (int i = H5Pget_nfilters(creation) - 1; i >= 0 && bytes >= 0; i--) {
        if (skipped >> i & 1)
            continue;
        H5Filter filter = h5_filter(creation, i);
        const Codec *codec = codec_load(filter.id, filter.parameter);
        Coding coding = {filter.parameter, buffer[0], bytes, buffer[1], capacity, NULL};
        bool decodes = contents_matter(creation, i, skipped);
        if (!codec) {
            bytes = built_in_bytes(filter.id, coding);
            if (decodes && bytes >= 0)
                return bytes > capacity ? CODEC_DAMAGED : CANNOT_TELL;
        } else if (decodes || filter.id == CODEC_DEFLATE || filter.id == CODEC_LZF) {
            /* Those two do not state their size. */
            bytes = codec->decode(coding);
            uint8_t *spare = buffer[0];
            buffer[0] = buffer[1];
            buffer[1] = spare;
        } else if (codec->decoded_bytes) {
            bytes = max64(codec->decoded_bytes(coding), CODEC_DAMAGED);
        } else if (filter.id == CODEC_FLETCHER32) {
            bytes = max64(bytes - CHECKSUM_BYTES, CODEC_DAMAGED);
        }
    }
    return bytes;
}

static bool is_unfiltered_edge(hid_t dataset, hid_t creation, const Box *chunk)
{
    unsigned options = 0;
    H5Pget_chunk_opts(creation, &options);
    Shape shape = h5_dataset_shape(dataset);
    bool is_edge = false;
    for (int axis = 0; axis < shape.rank; axis++)
        is_edge |= chunk->start[axis] + chunk->size.dim[axis] > shape.dim[axis];
    return is_edge && options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS;
}

static int64_t decoded_bytes(hid_t dataset, hid_t creation, const Box *chunk, int64_t whole)
{
    hsize_t offset[H5S_MAX_RANK];
    h5_position(chunk->start, chunk->size.rank, offset);
    hsize_t stored = 0;
    if (whole > LARGEST_CODED_CHUNK || H5Dget_chunk_storage_size(dataset, offset, &stored) < 0 ||
        stored == 0)
        return CANNOT_TELL;
    int64_t most = min64(MOST_EXPANSION * codec_bound(whole), INT32_MAX);
    if (stored > (hsize_t)most)
        return CODEC_DAMAGED;
    /* Only a compressor beneath another can leave much more than the chunk. */
    bool is_stacked = contents_matter(creation, H5Pget_nfilters(creation) - 1, 0);
    int64_t capacity = is_stacked ? most : max64((int64_t)stored, codec_bound(whole));
    uint8_t *buffer[] = {malloc((size_t)capacity), malloc((size_t)capacity)};
    uint32_t skipped = 0;
    int64_t bytes = buffer[0] && buffer[1] ? CODEC_DAMAGED : CODEC_NO_MEMORY;
    if (buffer[0] && buffer[1] &&
        h5_read_stored_chunk(dataset, offset, buffer[0], (size_t)capacity, &skipped))
        bytes = is_unfiltered_edge(dataset, creation, chunk)
                    ? (int64_t)stored
                    : follow_filters(creation, skipped, buffer, (int64_t)stored, capacity);
    free(buffer[0]);
    free(buffer[1]);
    return bytes;
}

bool h5_check_decoded_size(hid_t dataset, const int64_t *origin, const char *label, Error *error)
{
    hid_t creation = H5Dget_create_plist(dataset);
    Box chunk = {.size = h5_chunks(creation)};
    memcpy(chunk.start, origin, (size_t)chunk.size.rank * sizeof *origin);
    int64_t whole = shape_elements(&chunk.size) * (int64_t)h5_stored_element_size(dataset);
    int64_t bytes = decoded_bytes(dataset, creation, &chunk, whole);
    h5_release(creation);
    if (bytes == CODEC_NO_MEMORY)
        return fail_no_memory(error);
    return bytes == whole || bytes == CANNOT_TELL ||
           fail(error, ERROR_DATA, "%s: cannot read: the chunk at %s is damaged", label,
                box_index_text(&chunk, 0).text);
}
