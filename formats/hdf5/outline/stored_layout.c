#include "formats/hdf5/outline/stored_layout.h"

#include "core/error.h"
#include "core/io.h"
#include "formats/hdf5/outline/cursor.h"
#include "formats/hdf5/outline/lookup3.h"

#include <stdlib.h>

enum { MOST_CHUNKS = 256, LARGEST_CHUNK = 1 << 20, LONGEST_PREFIX = 34 };
enum { MESSAGE_LAYOUT = 0x08, MESSAGE_CONTINUATION = 0x10, LAYOUT_VIRTUAL = 3 };
/* The flags of a header of version 2. */
enum { WIDTH_OF_SIZE = 3, HAS_ORDER = 1 << 2, HAS_LIMITS = 1 << 4, HAS_TIMES = 1 << 5 };

typedef struct {
    uint64_t address, bytes;
    uint64_t prefix; /* the bytes before its first message */
} HeaderChunk;

typedef struct {
    bool is_version_2, has_order;
    HeaderChunk chunk[MOST_CHUNKS];
    int chunks;
    bool has_layout, is_virtual;
    uint64_t heap, heap_index;
} Header;

static bool lies_within(const StoredFile *file, uint64_t address, uint64_t bytes)
{
    return file->base <= file->bytes && address <= file->bytes - file->base &&
           bytes <= file->bytes - file->base - address;
}

/* A cursor over `buffer`, which has failed if that could not be filled. */
static Cursor fetch(const StoredFile *file, uint64_t address, uint8_t *buffer, uint64_t bytes)
{
    bool read = lies_within(file, address, bytes) &&
                read_at(file->fd, buffer, (int64_t)bytes, (int64_t)(file->base + address)) ==
                    (int64_t)bytes;
    return (Cursor){buffer, read ? bytes : 0, !read};
}

static bool read_prefix(const StoredFile *file, uint64_t address, Header *header)
{
    uint8_t buffer[LONGEST_PREFIX];
    Cursor in = fetch(file, address, buffer, sizeof buffer);
    header->is_version_2 = cursor_signature(&in, "OHDR");
    if (cursor_number(&in, 1) != (header->is_version_2 ? 2 : 1))
        return false;
    uint64_t bytes;
    if (header->is_version_2) {
        uint64_t flags = cursor_number(&in, 1);
        header->has_order = flags & HAS_ORDER;
        cursor_take(&in, (flags & HAS_TIMES ? 16U : 0) + (flags & HAS_LIMITS ? 4U : 0));
        bytes = cursor_number(&in, 1U << (flags & WIDTH_OF_SIZE));
    } else {
        cursor_take(&in, 7);
        bytes = cursor_number(&in, 4);
        cursor_take(&in, 4);
    }
    uint64_t prefix = sizeof buffer - in.left;
    header->chunk[header->chunks++] = (HeaderChunk){
        address, prefix + bytes + (header->is_version_2 ? CHECKSUM_BYTES : 0), prefix};
    return bytes <= LARGEST_CHUNK;
}

/* Notes continuations on its way. Returns the body of the layout message, or a failed cursor. */
static Cursor find_layout(Header *header, Cursor messages)
{
    for (;;) {
        uint64_t type = cursor_number(&messages, header->is_version_2 ? 1 : 2);
        uint64_t bytes = cursor_number(&messages, 2);
        cursor_take(&messages, !header->is_version_2 ? 4 : header->has_order ? 3 : 1);
        Cursor body = cursor_take(&messages, bytes);
        if (body.failed || type == MESSAGE_LAYOUT)
            return body;
        if (type == MESSAGE_CONTINUATION && header->chunks < MOST_CHUNKS) {
            HeaderChunk *next = &header->chunk[header->chunks++];
            next->address = cursor_number(&body, 8);
            next->bytes = cursor_number(&body, 8);
            next->prefix = header->is_version_2 ? strlen("OCHK") : 0;
        }
    }
}

/* False if the chunk cannot be read. */
static bool search_chunk(const StoredFile *file, Header *header, HeaderChunk chunk, Patch *patch)
{
    uint64_t suffix = header->is_version_2 ? CHECKSUM_BYTES : 0;
    bool is_sound = chunk.bytes > chunk.prefix + suffix && chunk.bytes <= LARGEST_CHUNK;
    uint8_t *buffer = is_sound ? note_allocation(malloc(chunk.bytes)) : NULL;
    if (!buffer)
        return false;
    uint64_t summed = chunk.bytes - suffix;
    Cursor in = fetch(file, chunk.address, buffer, summed);
    cursor_take(&in, chunk.prefix);
    Cursor body = find_layout(header, in);
    header->has_layout = !body.failed;
    uint64_t version = cursor_number(&body, 1);
    uint64_t kind = cursor_number(&body, 1);
    uint64_t place = (uint64_t)(body.at - buffer);
    header->heap = cursor_number(&body, 8);
    header->heap_index = cursor_number(&body, 4);
    header->is_virtual = !body.failed && version >= 4 && kind == LAYOUT_VIRTUAL;
    if (header->is_virtual) {
        /* All ones is the address of nothing. */
        memset(buffer + place, 0xff, 8);
        patch[0] = (Patch){file->base + chunk.address + place, 8, UINT64_MAX};
        patch[1] = (Patch){file->base + chunk.address + summed, suffix, lookup3(buffer, summed)};
    }
    free(buffer);
    return !in.failed;
}

static bool find_in_heap(const StoredFile *file, uint64_t heap, uint64_t index,
                         StoredLayout *layout)
{
    /* The heap and each object in it begin with so many bytes. */
    uint8_t buffer[16];
    Cursor in = fetch(file, heap, buffer, sizeof buffer);
    bool is_heap = cursor_signature(&in, "GCOL") && cursor_number(&in, 1) == 1;
    cursor_take(&in, 3);
    uint64_t size = cursor_number(&in, 8);
    if (!is_heap || !lies_within(file, heap, size))
        return false;
    for (uint64_t at = sizeof buffer, seen = 0; at + sizeof buffer <= size && seen < UINT16_MAX;
         seen++) {
        in = fetch(file, heap + at, buffer, sizeof buffer);
        uint64_t own = cursor_number(&in, 2);
        cursor_take(&in, 6);
        layout->bytes = cursor_number(&in, 8);
        at += sizeof buffer;
        layout->offset = file->base + heap + at;
        /* The free space is object 0, and comes last. */
        if (own == 0 || layout->bytes > size - at)
            return false;
        if (own == index)
            return true;
        at += (layout->bytes + 7) / 8 * 8;
    }
    return false;
}

bool stored_layout_find(const StoredFile *file, uint64_t address, StoredLayout *layout)
{
    Header header = {0};
    bool read = read_prefix(file, address, &header);
    for (int i = 0; read && !header.has_layout && i < header.chunks; i++)
        read = search_chunk(file, &header, header.chunk[i], layout->patch);
    return read && header.is_virtual && find_in_heap(file, header.heap, header.heap_index, layout);
}
