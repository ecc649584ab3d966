/* Opens a store of one array, made of metadata, attributes and its first chunk or shard, and reads
 * that chunk. */
#include "formats/zarr/zarr.h"
#include "core/io.h"
#include "core/sizes.h"
#include "core/tree.h"
#include "formats/dataset/dataset_source.h"
#include "formats/dataset/variable.h"
#include "formats/files/folders.h"
#include "formats/zarr/attributes.h"
#include "formats/zarr/chunk_files.h"
#include "tests/fuzz/support.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char folder[PATH_MAX];

static void put_text(const char *name, Bytes *input)
{
    char path[PATH_MAX];
    char *text = take_text(input);
    require(zarr_join(path, folder, name, &(Error){0}));
    require(!*text || folder_write_file(path, 1, text, (int64_t)strlen(text), 0));
    free(text);
}

/* What is written must be JSON again. */
static void check_attributes(const ZarrNode *node)
{
    Text json = {0};
    Error error;
    text_add(&json, "{");
    zarr_add_attributes(node, &json);
    text_add(&json, "}");
    Json *again = json_parse(json.data, json.length, "written", &error);
    require(again);
    json_free(again);
    text_free(&json);
}

static bool read_first(Variable *array, Bytes chunk, Error *error)
{
    static ChunkFiles files;
    char path[PATH_MAX];
    if (!chunk_files_init(&files, (ZarrNode *)array, folder, error))
        return error->kind == ERROR_UNAVAILABLE;
    chunk_files_path(&files, (int64_t[MAX_RANK]){0}, path);
    require(folder_write_file(path, strlen(folder), chunk.data, (int64_t)chunk.size, 0));
    Box box = {.size = array->chunks};
    for (int axis = 0; axis < box.size.rank; axis++)
        box.size.dim[axis] = min64(box.size.dim[axis], array->shape.dim[axis]);
    if (shape_elements(&array->chunks) > SAMPLE_BYTES || shape_elements(&box.size) == 0)
        return true;
    Text values = {0};
    bool read = true;
    if (array->is_text && box.size.rank == 1) {
        read = variable_read_stretch(array, &(Stretch){0, 1, box.size.dim[0]}, &values, error);
    } else if (array->dtype != DTYPE_NONE) {
        ArrayName name = {folder};
        memcpy(name.path, folder, sizeof folder);
        Source *source = dataset_source_open(&ZARR_FORMAT, &name, NULL, error);
        size_t bytes = (size_t)(shape_elements(&box.size) * dtype_size(array->dtype));
        read = source && source_read(source, &box, text_reserve(&values, bytes), error);
        source_close(source);
    }
    text_free(&values);
    return read;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Bytes input = {data, size};
    snprintf(folder, sizeof folder, "%s/gpuproc-fuzz-%ld", scratch_folder(), (long)getpid());
    put_text(take_choice(&input, 2) ? ZARR3_FILE : ZARR2_ARRAY_FILE, &input);
    put_text(ZARR2_ATTRIBUTES_FILE, &input);
    Error error;
    Variable *array = NULL;
    dataset_enter(&ZARR_FORMAT, folder);
    Dataset *dataset = dataset_open(&ZARR_FORMAT, folder, folder, NULL, &error);
    bool read = dataset_find(dataset, "/", &array, &error);
    if (read)
        check_attributes((ZarrNode *)array);
    read = read && (array->is_group || read_first(array, input, &error));
    variable_close(array);
    dataset_close(dataset);
    if (!dataset_leave(&ZARR_FORMAT, read, "read", &error) && error.kind != ERROR_NOT_FOUND)
        require_refusal(&error);
    require(tree_remove(AT_FDCWD, folder));
    return 0;
}
