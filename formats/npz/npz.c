#include "formats/npz/npz.h"

#include "formats/dataset/directory.h"
#include "formats/flat/flat_source.h"
#include "formats/flat/npy.h"
#include "formats/npz/member.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXTENSION ".npy"
#define RESOURCE_FORKS "__MACOSX/" /* the Finder adds these, named after the files */

typedef struct {
    Dataset base;
    ZipArchive *archive;
    Directory names;
    int64_t *index; /* in the archive, of each of those */
} NpzDataset;

typedef struct {
    Variable base;
    ZipMember member;
    NpyHeader header;
    bool swapped;
} NpzVariable;

bool npz_recognise(const Input *input, const char *head, bool *found, Error *error)
{
    static const char EMPTY[16] = "PK\5\6";
    (void)input, (void)error;
    *found = memcmp(head, "PK\3\4", 4) == 0 || memcmp(head, EMPTY, sizeof EMPTY) == 0;
    return true;
}

static bool add_member(NpzDataset *self, int64_t index, Error *error)
{
    const char *name = zip_archive_name(self->archive, index);
    if (!name)
        return fail_no_memory(error);
    const char *extension = strrchr(name, '.');
    if (!extension || strcmp(extension, EXTENSION) != 0 ||
        strncmp(name, RESOURCE_FORKS, strlen(RESOURCE_FORKS)) == 0)
        return true;
    Text stem = {0};
    text_add_bytes(&stem, name, (size_t)(extension - name));
    self->index[self->names.paths.count] = index;
    bool added = stem.failed
                     ? fail_no_memory(error)
                     : directory_add(&self->names, text_string(&stem), self->base.label, error);
    text_free(&stem);
    return added;
}

static bool read_directory(NpzDataset *self, Error *error)
{
    const char *label = self->base.label;
    if (!(self->archive = zip_archive_open(self->base.input, label, error)))
        return false;
    int64_t count = zip_archive_count(self->archive);
    if (!(self->index = allocate(((size_t)count + 1) * sizeof *self->index, error)))
        return false;
    for (int64_t index = 0; index < count; index++)
        if (!add_member(self, index, error))
            return false;
    if (count > 0 && self->names.paths.count == 0)
        return fail(error, ERROR_DATA,
                    "%s: is a zip archive without .npy files; unpack it, or pipe one member in "
                    "with 'unzip -p FILE NAME'",
                    label);
    return directory_finish(&self->names, label, error);
}

static void close_file(Dataset *dataset)
{
    NpzDataset *self = (NpzDataset *)dataset;
    zip_archive_close(self->archive);
    directory_free(&self->names);
    free(self->index);
}

static Dataset *open_file(const Dataset *base, Error *error)
{
    NpzDataset *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    self->base = *base;
    if (read_directory(self, error))
        return &self->base;
    close_file(&self->base);
    free(self);
    return NULL;
}

static bool describe(NpzVariable *self, const char *label, Error *error)
{
    Variable *variable = &self->base;
    Source layout = {.label = label};
    Input *input = zip_member_open(variable->dataset->input, &self->member, label, error);
    bool read = input && npy_read_header(input, &layout, &self->header, error);
    input_close(input);
    if (!read)
        return false;
    variable->dtype = layout.dtype;
    variable->type_name = self->header.type;
    variable->shape = layout.shape;
    variable->reversed = layout.reversed;
    self->swapped = layout.swapped;
    if (self->member.is_deflated && !string_list_add(&variable->filters, "deflate"))
        return fail_no_memory(error);
    if (layout.dtype == DTYPE_NONE)
        return true;
    int64_t present = self->member.bytes - self->header.bytes;
    int64_t needed = shape_elements(&layout.shape) * dtype_size(layout.dtype);
    Shape shape = source_shape(&layout);
    return present == needed ||
           fail(error, ERROR_DATA,
                "%s: is damaged: it has %" PRId64
                " bytes of data, but %s of shape %s takes %" PRId64,
                label, present, dtype_name(layout.dtype), shape_text(&shape).text, needed);
}

static bool find(Dataset *dataset, const char *path, Variable **found, Error *error)
{
    NpzDataset *file = (NpzDataset *)dataset;
    int number;
    if (!directory_find(&file->names, dataset, path, sizeof(NpzVariable), found, &number, error))
        return false;
    if (number < 0)
        return true;
    NpzVariable *self = (NpzVariable *)*found;
    char label[2 * PATH_MAX + 2];
    snprintf(label, sizeof label, "%s:%s", dataset->path, path);
    return zip_archive_locate(file->archive, file->index[number], &self->member, label, error) &&
           describe(self, label, error);
}

static bool list(Variable *group, Contents *contents, Error *error)
{
    return directory_list(&((NpzDataset *)group->dataset)->names, group, contents, error);
}

static Source *open_source(Variable *variable, const Source *layout, StringList *holders,
                           Error *error)
{
    (void)holders;
    const NpzVariable *self = (const NpzVariable *)variable;
    Source own = *layout;
    own.swapped = self->swapped;
    Input *input = zip_member_open(variable->dataset->input, &self->member, own.label, error);
    return flat_source_take(&own, input, self->header.bytes, error);
}

const DatasetFormat NPZ_FORMAT = {"a zip archive", open_file,          find, list,
                                  open_source,     .close = close_file};
