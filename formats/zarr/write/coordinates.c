#include "formats/zarr/write/coordinates.h"

#include "core/sizes.h"
#include "core/tree.h"
#include "formats/files/folders.h"
#include "formats/zarr/chunk_files.h"
#include "formats/zarr/write/documents.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define UNPLACED ".coordinates"

enum { NUMBERS_IN_CHUNK = 1 << 17 };

/* A scalar is one row. */
static int64_t rows_of(const Shape *shape)
{
    return shape->rank > 0 ? shape->dim[0] : 1;
}

OutputNode *zarr_plain_array_create(OutputStore *store, const char *path, DType dtype,
                                    const Shape *shape, Error *error)
{
    OutputNode *own = output_node_create(store, path, error);
    if (!own)
        return NULL;
    Variable *variable = &own->base.base;
    variable->dtype = dtype;
    variable->is_text = dtype == DTYPE_NONE;
    variable->shape = variable->chunks = *shape;
    int64_t most = variable->is_text ? STRINGS_IN_CHUNK : NUMBERS_IN_CHUNK;
    for (int axis = 1; axis < shape->rank; axis++) {
        variable->chunks.dim[axis] = max64(shape->dim[axis], 1);
        most = max64(most / variable->chunks.dim[axis], 1);
    }
    int64_t rows = rows_of(shape);
    variable->chunks.dim[0] = rows > 0 ? divide_up(rows, divide_up(rows, most)) : 1;
    own->base.layout.string_kind = STRINGS_VARIABLE;
    return own;
}

OutputNode *zarr_coordinates_create(OutputStore *store, const Variable *original, int64_t length,
                                    Error *error)
{
    OutputNode *own =
        zarr_plain_array_create(store, "/" UNPLACED, original->dtype, &(Shape){1, {length}}, error);
    if (own)
        own->base.base.is_coordinates = true;
    return own;
}

bool zarr_coordinates_place(OutputStore *store, ZarrNode *coordinates, const char *path,
                            Error *error)
{
    Variable *variable = &coordinates->base;
    char folder[PATH_MAX];
    if (!zarr_join(folder, store->staged.hidden, path, error))
        return false;
    /* Without elements it has no folder yet. */
    if (variable->shape.dim[0] > 0 && (!folder_make_parents(folder, strlen(store->staged.hidden)) ||
                                       rename(coordinates->folder, folder) != 0))
        return staged_file_fail(&store->staged, error);
    memcpy(coordinates->folder, folder, sizeof folder);
    source_close(variable->source);
    variable->source = NULL;
    char *copy = strdup(path);
    if (!copy)
        return fail_no_memory(error);
    free(variable->path);
    variable->path = copy;
    zarr_take_fill_value(coordinates);
    return (string_list_add(&variable->dimensions, basename(path)) || fail_no_memory(error)) &&
           zarr_write_node(store, coordinates, error) &&
           output_store_add(store, coordinates, error);
}

bool zarr_coordinates_discard(const OutputStore *store, Error *error)
{
    return tree_remove(store->staged.fd, UNPLACED) || staged_file_fail(&store->staged, error);
}

/* Into the chunk that has row number `index`. */
static bool write_in_chunk(const Variable *variable, int64_t index, const void *data, int64_t bytes,
                           int64_t offset, Error *error)
{
    ChunkFiles files;
    char path[PATH_MAX];
    if (!chunk_files_init(&files, (const ZarrNode *)variable, variable->dataset->label, error))
        return false;
    chunk_files_path(&files, (int64_t[MAX_RANK]){index}, path);
    return output_store_write((const OutputStore *)variable->dataset, path, data, bytes, offset,
                              error);
}

bool zarr_write_numbers(Variable *variable, int64_t first, int64_t count, const void *elements,
                        Error *error)
{
    int64_t length = rows_of(&variable->chunks);
    int64_t size = dtype_size(variable->dtype) * shape_elements(&variable->chunks) / length;
    int64_t end = first + count;
    for (int64_t index = first, taken; index < end; index += taken) {
        taken = min64(end - index, length - index % length);
        if (!write_in_chunk(variable, index, (const char *)elements + (index - first) * size,
                            taken * size, index % length * size, error))
            return false;
    }
    /* The last chunk is whole too. */
    return end < rows_of(&variable->shape) || end % length == 0 ||
           write_in_chunk(variable, end, "", 1, length * size - 1, error);
}

void zarr_add_string(Text *chunk, const char *string)
{
    size_t start = chunk->length;
    uint32_t length = 0;
    text_add_bytes(chunk, &length, sizeof length);
    for (size_t valid; *string; string += valid + (string[valid] != '\0')) {
        valid = text_valid_length(string);
        text_add_bytes(chunk, string, valid);
        uint8_t byte = (uint8_t)string[valid];
        if (byte)
            text_add_bytes(chunk, (uint8_t[]){0xc0 | byte >> 6, 0x80 | (byte & 0x3f)}, 2);
    }
    length = (uint32_t)(chunk->length - start - sizeof length);
    if (!chunk->failed)
        memcpy(chunk->data + start, &length, sizeof length);
}

static bool write_strings_if_whole(OutputNode *own, int64_t origin, Error *error)
{
    const Variable *variable = &own->base.base;
    int64_t length = rows_of(&variable->chunks);
    int64_t end = min64(origin + length, rows_of(&variable->shape));
    for (int64_t i = origin; i < end; i++)
        if (!own->strings[i])
            return true;
    Text chunk = {0};
    text_add_bytes(&chunk, &(uint32_t){(uint32_t)length}, sizeof(uint32_t));
    for (int64_t i = origin; i < origin + length; i++)
        zarr_add_string(&chunk, i < end ? own->strings[i] : "");
    for (int64_t i = origin; i < end; i++) {
        free(own->strings[i]);
        own->strings[i] = NULL;
    }
    bool done = chunk.failed
                    ? fail_no_memory(error)
                    : write_in_chunk(variable, origin, chunk.data, (int64_t)chunk.length, 0, error);
    text_free(&chunk);
    return done;
}

bool zarr_write_strings(Variable *variable, int64_t first, int64_t count, const char *strings,
                        Error *error)
{
    OutputNode *own = (OutputNode *)variable;
    int64_t length = rows_of(&variable->chunks);
    if (!own->strings &&
        !(own->strings = allocate((size_t)rows_of(&variable->shape) * sizeof *own->strings, error)))
        return false;
    for (int64_t i = first; i < first + count; i++, strings += strlen(strings) + 1) {
        if (!(own->strings[i] = strdup(strings)))
            return fail_no_memory(error);
        bool is_last = i + 1 == first + count || (i + 1) % length == 0;
        if (is_last && !write_strings_if_whole(own, i - i % length, error))
            return false;
    }
    return true;
}

void zarr_forget_strings(Variable *variable)
{
    OutputNode *own = (OutputNode *)variable;
    for (int64_t i = 0; own->strings && i < rows_of(&variable->shape); i++)
        free(own->strings[i]);
    free(own->strings);
}
