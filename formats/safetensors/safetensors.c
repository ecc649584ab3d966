#include "formats/safetensors/safetensors.h"

#include "core/json.h"
#include "core/sizes.h"
#include "formats/dataset/directory.h"
#include "formats/flat/flat_source.h"
#include "formats/safetensors/short_floats.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define METADATA "__metadata__"

enum { LENGTH_BYTES = 8, HEAD_BYTES = 16 };

typedef struct {
    const char *name;
    DType dtype;
    int size; /* as stored */
    ShortFloat short_float;
} TensorType;

static const TensorType TYPES[] = {
    {"BOOL", DTYPE_BOOL, .size = 1},
    {"U8", DTYPE_UINT8, .size = 1},
    {"I8", DTYPE_INT8, .size = 1},
    {"U16", DTYPE_UINT16, .size = 2},
    {"I16", DTYPE_INT16, .size = 2},
    {"U32", DTYPE_UINT32, .size = 4},
    {"I32", DTYPE_INT32, .size = 4},
    {"U64", DTYPE_UINT64, .size = 8},
    {"I64", DTYPE_INT64, .size = 8},
    {"F16", DTYPE_FLOAT16, .size = 2},
    {"F32", DTYPE_FLOAT32, .size = 4},
    {"F64", DTYPE_FLOAT64, .size = 8},
    {"C64", DTYPE_COMPLEX64, .size = 8},
    {"BF16", DTYPE_FLOAT32, 2, BFLOAT16},
    {"F8_E4M3", DTYPE_FLOAT32, 1, FLOAT8_E4M3FN},
    {"F8_E5M2", DTYPE_FLOAT32, 1, FLOAT8_E5M2},
};

typedef struct {
    Json *entry;
    const TensorType *type; /* NULL if it is unknown */
    int64_t begin, end;     /* from the start of the data */
} Tensor;

typedef struct {
    Dataset base;
    Json *header;
    int64_t data_offset, data_bytes;
    Directory names;
    Tensor *tensor; /* for each of those */
} TensorFile;

typedef struct {
    Variable base;
    const Tensor *tensor;
} TensorVariable;

/* There is no signature: only a length, and then the start of an object. Raw numbers may come near
 * that by chance, so the less likely the length is, the plainer the text must be. */
bool safetensors_recognise(const Input *input, const char *head, bool *found, Error *error)
{
    (void)input, (void)error;
    uint64_t length;
    memcpy(&length, head, sizeof length);
    const unsigned char *json = (const unsigned char *)head + LENGTH_BYTES;
    bool is_text = !memchr(head, 0, LENGTH_BYTES) && length != UINT64_MAX;
    *found =
        !is_text && json[0] == '{' &&
        (length >= HEAD_BYTES ? json[1] == '"' || isspace(json[1]) : length >= 2 && json[1] == '}');
    for (uint64_t i = 0; i < HEAD_BYTES - LENGTH_BYTES && i < length; i++)
        *found &=
            isprint(json[i]) || isspace(json[i]) || (!isascii(json[i]) && length <= UINT32_MAX);
    return true;
}

static bool read_header(TensorFile *self, Error *error)
{
    const Dataset *base = &self->base;
    Extent extent;
    uint64_t length = 0;
    input_extent(base->input, &extent);
    if (!input_read_at(base->input, &length, LENGTH_BYTES, 0, error))
        return false;
    if (length > (uint64_t)(extent.length - LENGTH_BYTES))
        return fail(error, ERROR_DATA,
                    "%s: is truncated or damaged: its safetensors header claims %" PRIu64
                    " bytes, in a file of %" PRId64,
                    base->label, length, extent.length);
    if (length > SAFETENSORS_MOST_HEADER_BYTES)
        return fail(error, ERROR_DATA, "%s: its safetensors header is over the limit of %d MiB",
                    base->label, SAFETENSORS_MOST_HEADER_BYTES >> 20);
    self->data_offset = LENGTH_BYTES + (int64_t)length;
    self->data_bytes = extent.length - self->data_offset;
    char *text = allocate(length + 1, error);
    if (text && input_read_at(base->input, text, (int64_t)length, LENGTH_BYTES, error))
        self->header = json_parse(text, length, base->label, error);
    free(text);
    return self->header != NULL;
}

/* Reads a list of up to `most` integers that are not negative. Returns how many, or -1. */
static int read_sizes(const Json *list, int64_t *size, int most)
{
    if (json_kind(list) != JSON_ARRAY || json_length(list) > most)
        return -1;
    for (int i = 0; i < json_length(list); i++) {
        Number number;
        if (json_kind(json_item(list, i)) != JSON_INTEGER ||
            !json_number(json_item(list, i), &number) || number.negative ||
            number.magnitude > INT64_MAX)
            return -1;
        size[i] = (int64_t)number.magnitude;
    }
    return (int)json_length(list);
}

static bool read_shape(const Tensor *tensor, Shape *shape)
{
    shape->rank = read_sizes(json_member(tensor->entry, "shape"), shape->dim, MAX_RANK);
    return shape->rank >= 0;
}

static const char *type_name(const Tensor *tensor)
{
    return json_string(json_member(tensor->entry, "dtype"));
}

static bool read_tensor(const TensorFile *file, const JsonMember *member, Tensor *tensor,
                        Error *error)
{
    const char *label = file->base.label;
    Shape shape;
    int64_t offset[2];
    tensor->entry = member->value;
    if (!*type_name(tensor) || !read_shape(tensor, &shape) ||
        read_sizes(json_member(tensor->entry, "data_offsets"), offset, 2) != 2 ||
        offset[0] > offset[1])
        return fail(error, ERROR_DATA,
                    "%s: its safetensors header is damaged: %s lacks a dtype, a shape of up to %d "
                    "axes, or two rising data_offsets",
                    label, member->name, MAX_RANK);
    tensor->begin = offset[0];
    tensor->end = offset[1];
    for (int i = 0; i < COUNT_OF(TYPES); i++)
        tensor->type = strcmp(type_name(tensor), TYPES[i].name) == 0 ? &TYPES[i] : tensor->type;
    if (!shape_check(&shape, label, error))
        return false;
    int64_t bytes = tensor->end - tensor->begin;
    if (tensor->type && bytes != shape_elements(&shape) * tensor->type->size)
        return fail(error, ERROR_DATA,
                    "%s: its safetensors header is damaged: it gives %s %" PRId64
                    " bytes, but %s of shape %s takes %" PRId64,
                    label, member->name, bytes, tensor->type->name, shape_text(&shape).text,
                    shape_elements(&shape) * tensor->type->size);
    return tensor->end <= file->data_bytes ||
           fail(error, ERROR_DATA,
                "%s: is truncated: it has %" PRId64 " bytes of data, but %s ends at %" PRId64,
                label, file->data_bytes, member->name, tensor->end);
}

static int compare_places(const void *a, const void *b)
{
    const Tensor *left = a;
    const Tensor *right = b;
    return left->begin != right->begin ? (left->begin > right->begin) - (left->begin < right->begin)
                                       : (left->end > right->end) - (left->end < right->end);
}

/* The format allows no gaps and no overlaps. With no checksum, nothing else shows a wrong offset.
 */
static bool check_places(const TensorFile *self, Error *error)
{
    size_t count = (size_t)self->names.paths.count;
    Tensor *sorted = allocate((count + 1) * sizeof *sorted, error);
    if (!sorted)
        return false;
    qsort(memcpy(sorted, self->tensor, count * sizeof *sorted), count, sizeof *sorted,
          compare_places);
    size_t placed = 0;
    int64_t end = 0;
    while (placed < count && sorted[placed].begin == end)
        end = sorted[placed++].end;
    free(sorted);
    return (placed == count && end == self->data_bytes) ||
           fail(
               error, ERROR_DATA,
               "%s: its safetensors header is damaged: the tensors overlap or leave a gap, at byte "
               "%" PRId64 " of the data",
               self->base.label, end);
}

static bool read_tensors(TensorFile *self, Error *error)
{
    size_t most = 1;
    for (JsonMember member = {0}; json_next_member(self->header, &member);)
        most++;
    if (!(self->tensor = allocate(most * sizeof *self->tensor, error)))
        return false;
    for (JsonMember member = {0}; json_next_member(self->header, &member);)
        if (strcmp(member.name, METADATA) != 0 &&
            !(read_tensor(self, &member, &self->tensor[self->names.paths.count], error) &&
              directory_add(&self->names, member.name, self->base.label, error)))
            return false;
    return check_places(self, error) && directory_finish(&self->names, self->base.label, error);
}

static void close_file(Dataset *dataset)
{
    TensorFile *self = (TensorFile *)dataset;
    json_free(self->header);
    directory_free(&self->names);
    free(self->tensor);
}

static Dataset *open_file(const Dataset *base, Error *error)
{
    TensorFile *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    self->base = *base;
    if (read_header(self, error) && read_tensors(self, error))
        return &self->base;
    close_file(&self->base);
    free(self);
    return NULL;
}

static bool find(Dataset *dataset, const char *path, Variable **found, Error *error)
{
    TensorFile *file = (TensorFile *)dataset;
    int number;
    if (!directory_find(&file->names, dataset, path, sizeof(TensorVariable), found, &number, error))
        return false;
    if (number < 0)
        return true;
    const Tensor *tensor = ((TensorVariable *)*found)->tensor = &file->tensor[number];
    (*found)->dtype = tensor->type ? tensor->type->dtype : DTYPE_NONE;
    (*found)->type_name = type_name(tensor);
    return read_shape(tensor, &(*found)->shape);
}

static bool list(Variable *group, Contents *contents, Error *error)
{
    return directory_list(&((TensorFile *)group->dataset)->names, group, contents, error);
}

static Source *open_source(Variable *variable, const Source *layout, StringList *holders,
                           Error *error)
{
    (void)holders;
    const TensorFile *file = (const TensorFile *)variable->dataset;
    const Tensor *tensor = ((TensorVariable *)variable)->tensor;
    int64_t offset = file->data_offset + tensor->begin;
    if (tensor->type->short_float == SHORT_FLOAT_NONE)
        return flat_source_take(layout, input_share(file->base.input), offset, error);
    Input *input = short_floats_open(file->base.input, offset, shape_elements(&layout->shape),
                                     tensor->type->short_float, layout->label, error);
    Source *source = flat_source_take(layout, input, 0, error);
    if (source)
        source->is_widened = true;
    return source;
}

static bool describe(Variable *variable, ArrayInfo *info, Error *error)
{
    (void)error;
    const TensorType *type = ((TensorVariable *)variable)->tensor->type;
    if (type && type->short_float != SHORT_FLOAT_NONE)
        info->dtype = short_float_name(type->short_float);
    return true;
}

const DatasetFormat SAFETENSORS_FORMAT = {
    "safetensors", open_file, find, list, open_source, .close = close_file, .describe = describe,
};
