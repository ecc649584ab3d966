#include "formats/classic/classic.h"

#include "core/sizes.h"
#include "formats/classic/layout.h"
#include "formats/dataset/labels.h"
#include "formats/dataset/variable.h"
#include "formats/flat/flat_source.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Dataset base;
    ClassicHeader header;
} ClassicDataset;

typedef struct {
    Variable base;
    const ClassicVariable *stored; /* NULL for a group */
    AttributeList attributes;
} OpenVariable;

/* After the count of records comes the tag of the dimensions' list, or 0 for none. */
bool classic_begins(const char *head, int64_t length)
{
    if (length < 16 || memcmp(head, "CDF", 3) != 0 ||
        (head[3] != 1 && head[3] != 2 && head[3] != 5))
        return false;
    const char *tag = head + (head[3] == 5 ? 12 : 8);
    return memcmp(tag, "\0\0", 3) == 0 && (tag[3] == 0 || tag[3] == CLASSIC_DIMENSIONS_TAG);
}

bool classic_recognise(const Input *input, const char *head, bool *found, Error *error)
{
    (void)input, (void)error;
    *found = classic_begins(head, 16);
    return true;
}

static ClassicHeader *header_of(Dataset *dataset)
{
    return &((ClassicDataset *)dataset)->header;
}

static Dataset *open_file(const Dataset *base, Error *error)
{
    ClassicDataset *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    self->base = *base;
    if (classic_header_read(&self->header, base->input, base->label, error) &&
        classic_settle_layout(&self->header, error))
        return &self->base;
    classic_header_free(&self->header);
    free(self);
    return NULL;
}

static void close_file(Dataset *dataset)
{
    classic_header_free(header_of(dataset));
}

static void take_as_labels(Variable *variable)
{
    StringList *dimensions = &variable->dimensions;
    if (dimensions->count == 0 || strcmp(dimensions->items[0], variable->path + 1) != 0)
        return;
    /* Labels of one letter, as in char pol(pol), have no axis for their width. */
    Shape stored = variable->shape;
    if (stored.rank == 1)
        variable->shape = (Shape){2, {stored.dim[0], 1}};
    variable_take_as_labels(variable);
    if (variable->label_width == 0)
        variable->shape = stored;
    else if (dimensions->count == 2)
        free(dimensions->items[--dimensions->count]);
}

static bool read_labels(Variable *variable, Stretch *stretch, Text *strings, Error *error)
{
    const ClassicHeader *header = header_of(variable->dataset);
    const OpenVariable *self = (const OpenVariable *)variable;
    int64_t width = variable->label_width;
    int64_t stride = self->stored->is_record ? header->record_stride : width;
    stretch->count = min64(stretch->count, MIB / (width + 1));
    for (int64_t i = 0; i < stretch->count; i++) {
        char label[WIDEST_LABEL];
        int64_t row = stretch->first + i * stretch->step;
        if (!input_read_at(header->input, label, width, self->stored->begin + row * stride, error))
            return false;
        label_add(strings, label, width);
    }
    return true;
}

static bool find(Dataset *dataset, const char *path, Variable **found, Error *error)
{
    ClassicHeader *header = header_of(dataset);
    int number;
    if (!directory_find(&header->names, dataset, path, sizeof(OpenVariable), found, &number, error))
        return false;
    OpenVariable *self = (OpenVariable *)*found;
    if (number < 0 && strcmp(path, "/") != 0)
        return true;
    self->stored = number < 0 ? NULL : &header->variable[number];
    self->attributes = self->stored ? self->stored->attributes : header->attributes;
    if ((self->stored && !classic_describe(header, self->stored, *found, error)) ||
        !classic_load_attributes(header, self->attributes, &self->base.attributes, error))
        return false;
    take_as_labels(*found);
    return true;
}

static bool list(Variable *group, Contents *contents, Error *error)
{
    return directory_list(&header_of(group->dataset)->names, group, contents, error);
}

static Source *open_source(Variable *variable, const Source *layout, StringList *holders,
                           Error *error)
{
    (void)holders;
    const ClassicHeader *header = header_of(variable->dataset);
    const ClassicVariable *stored = ((OpenVariable *)variable)->stored;
    Source own = *layout;
    own.swapped = dtype_size(own.dtype) > 1;
    bool is_plain =
        !stored->is_record || (header->records > 0 && header->record_stride == stored->bytes);
    Input *input = is_plain ? input_share(header->input)
                            : classic_open_records(header, stored, own.label, error);
    return flat_source_take(&own, input, is_plain ? stored->begin : 0, error);
}

static bool uses_default_fill(Variable *variable, Number fill)
{
    (void)variable, (void)fill;
    return true;
}

static int64_t attribute_bytes(Variable *variable, int64_t limit)
{
    (void)limit;
    return ((OpenVariable *)variable)->attributes.bytes;
}

const DatasetFormat CLASSIC_FORMAT = {
    "classic netCDF",
    open_file,
    find,
    list,
    open_source,
    .close = close_file,
    .read_strings = read_labels,
    .uses_default_fill = uses_default_fill,
    .attribute_bytes = attribute_bytes,
};
