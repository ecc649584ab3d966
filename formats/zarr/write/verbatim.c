#include "formats/zarr/write/verbatim.h"

#include "core/sizes.h"
#include "formats/dataset/variable.h"
#include "formats/dataset/verbatim.h"
#include "formats/zarr/chunk_files.h"
#include "formats/zarr/write/coordinates.h"

#include <string.h>

typedef struct {
    OutputStore *store;
    ZarrNode *array;
    int64_t pieces_in_string, pieces; /* of the string at hand */
    Text string, chunk;
    int64_t strings;          /* in the chunk */
    int64_t origin[MAX_RANK]; /* of that */
} Copy;

/* Chunks are of whole rows, but for the first axis that they cut, so they fill in turn. Returns
 * that axis, or 0. */
static int cut_axis(const Variable *array)
{
    int axis = array->shape.rank - 1;
    while (axis > 0 && array->chunks.dim[axis] == array->shape.dim[axis])
        axis--;
    return (int)max64(axis, 0);
}

static bool end_chunk_if_whole(Copy *copy, Error *error)
{
    const Variable *array = &copy->array->base;
    int64_t due = 1;
    for (int axis = 0; axis < array->shape.rank; axis++)
        due *= min64(array->chunks.dim[axis], array->shape.dim[axis] - copy->origin[axis]);
    if (copy->strings < due)
        return true;
    for (; copy->strings < shape_elements(&array->chunks); copy->strings++)
        zarr_add_string(&copy->chunk, "");
    ChunkFiles files;
    char path[PATH_MAX];
    if (copy->chunk.failed)
        return fail_no_memory(error);
    if (!chunk_files_init(&files, copy->array, array->dataset->label, error))
        return false;
    chunk_files_path(&files, copy->origin, path);
    for (int axis = cut_axis(array);
         axis >= 0 && (copy->origin[axis] += array->chunks.dim[axis]) >= array->shape.dim[axis];)
        copy->origin[axis--] = 0;
    copy->strings = 0;
    return output_store_write(copy->store, path, copy->chunk.data, (int64_t)copy->chunk.length, 0,
                              error);
}

static bool add_piece(Copy *copy, const char *piece, Error *error)
{
    text_add(&copy->string, piece);
    if (++copy->pieces < copy->pieces_in_string)
        return true;
    if (copy->strings++ == 0) {
        text_clear(&copy->chunk);
        text_add_bytes(&copy->chunk,
                       &(uint32_t){(uint32_t)shape_elements(&copy->array->base.chunks)},
                       sizeof(uint32_t));
    }
    zarr_add_string(&copy->chunk, text_string(&copy->string));
    copy->chunk.failed |= copy->string.failed;
    text_clear(&copy->string);
    copy->pieces = 0;
    return end_chunk_if_whole(copy, error);
}

static bool copy_run(void *context, Variable *from, const Selection *run, Error *error)
{
    Text strings = {0};
    bool copied = verbatim_read_text(from, run, &strings, error);
    for (size_t at = 0; copied && at < strings.length; at += strlen(strings.data + at) + 1)
        copied = add_piece(context, strings.data + at, error);
    text_free(&strings);
    return copied;
}

bool zarr_write_verbatim(OutputStore *store, ZarrNode *array, const Result *result, Error *error)
{
    Variable *own = &array->base;
    own->dtype = DTYPE_NONE;
    own->is_text = true;
    own->chunks.rank = own->shape.rank;
    array->layout.string_kind = STRINGS_VARIABLE;
    for (int64_t axis = own->shape.rank - 1, room = STRINGS_IN_CHUNK; axis >= 0; axis--) {
        own->chunks.dim[axis] = clamp64(own->shape.dim[axis], 1, room);
        room /= own->chunks.dim[axis];
    }
    const Metadata *input = result->original;
    Variable *original = variable_revisit(input, metadata_first_file(input), error);
    if (!original)
        return false;
    int rank = original->shape.rank;
    int64_t pieces = 1;
    for (int i = 0; i < rank + input->is_stacked; i++)
        pieces *= metadata_all_dimensions(input)[i].taken.count;
    Copy copy = {store, array, .pieces_in_string = pieces / max64(shape_elements(&own->shape), 1)};
    bool done = variable_leave(original, true, "be copied", error) &&
                verbatim_walk(input, rank, copy_run, &copy, error);
    text_free(&copy.string);
    text_free(&copy.chunk);
    return done;
}
