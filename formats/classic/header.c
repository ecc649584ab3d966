/* All numbers are big-endian, and names and values are padded to 4 bytes with anything. */
#include "formats/classic/header.h"

#include "core/byte_order.h"
#include "core/sizes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { VARIABLES_TAG = 11, ATTRIBUTES_TAG = 12, FIRST_READ_BYTES = 8192 };

typedef struct {
    ClassicHeader *header;
    int64_t at;
    Error *error;
} Cursor;

typedef char Name[CLASSIC_LONGEST_NAME + 1];

static bool fail_damaged(const Cursor *self, const char *what)
{
    return fail(self->error, ERROR_DATA,
                "%s: its netCDF header is damaged before byte %" PRId64 ": %s", self->header->label,
                self->at, what);
}

/* The next bytes, which stay where they are until more are taken; or NULL. */
static const char *take(Cursor *self, int64_t bytes)
{
    ClassicHeader *header = self->header;
    int64_t most = min64(header->file_bytes, CLASSIC_MOST_HEADER_BYTES);
    if (bytes > header->file_bytes - self->at) {
        error_set(self->error, ERROR_DATA,
                  "%s: ends inside its netCDF header; it is truncated or damaged", header->label);
        return NULL;
    }
    if (bytes > most - self->at) {
        error_set(self->error, ERROR_DATA, "%s: its netCDF header is over the limit of %d MiB",
                  header->label, CLASSIC_MOST_HEADER_BYTES >> 20);
        return NULL;
    }
    int64_t loaded = (int64_t)header->bytes.length;
    self->at += bytes;
    if (self->at > loaded) {
        int64_t more = clamp64(2 * loaded + FIRST_READ_BYTES, self->at, most) - loaded;
        char *room = text_reserve(&header->bytes, (size_t)more);
        if (!(room ? input_read_at(header->input, room, more, loaded, self->error)
                   : fail_no_memory(self->error)))
            return NULL;
        text_advance(&header->bytes, (size_t)more);
    }
    return header->bytes.data + self->at - bytes;
}

/* Unsigned if it has 4 bytes. */
static bool take_integer(Cursor *self, int size, int64_t *value)
{
    const uint8_t *bytes = (const uint8_t *)take(self, size);
    uint64_t bits = 0;
    for (int i = 0; bytes && i < size; i++)
        bits = bits << 8 | bytes[i];
    *value = (int64_t)bits;
    return bytes != NULL;
}

static int count_size(const ClassicHeader *header)
{
    return header->version == 5 ? 8 : 4;
}

static bool take_count(Cursor *self, int64_t most, const char *what, int64_t *count)
{
    return take_integer(self, count_size(self->header), count) &&
           ((*count >= 0 && *count <= most) ||
            fail(self->error, ERROR_DATA,
                 "%s: its netCDF header claims %" PRIu64 " %s; the limit is %" PRId64,
                 self->header->label, (uint64_t)*count, what, most));
}

static bool take_list(Cursor *self, int tag, int most, const char *what, int64_t *count)
{
    int64_t own;
    return take_integer(self, 4, &own) &&
           (own == tag || own == 0 || fail_damaged(self, "a list has the wrong tag")) &&
           take_count(self, most, what, count) &&
           (own == tag || *count == 0 || fail_damaged(self, "an absent list has a length"));
}

static bool take_name(Cursor *self, Name name)
{
    int64_t length;
    const char *bytes = take_count(self, CLASSIC_LONGEST_NAME, "bytes in a name", &length)
                            ? take(self, round_up(length, 4))
                            : NULL;
    if (bytes)
        *(char *)mempcpy(name, bytes, (size_t)length) = '\0';
    return bytes && (name[0] || fail_damaged(self, "a name is empty"));
}

static bool take_type(Cursor *self, DType *dtype)
{
    static const DType TYPES[] = {DTYPE_INT8,    DTYPE_NONE,    DTYPE_INT16, DTYPE_INT32,
                                  DTYPE_FLOAT32, DTYPE_FLOAT64, DTYPE_UINT8, DTYPE_UINT16,
                                  DTYPE_UINT32,  DTYPE_INT64,   DTYPE_UINT64};
    int64_t type;
    if (!take_integer(self, 4, &type))
        return false;
    if (type < 1 || type > COUNT_OF(TYPES))
        return fail(self->error, ERROR_DATA, "%s: its netCDF header has the unknown type %" PRId64,
                    self->header->label, type);
    *dtype = TYPES[type - 1];
    return true;
}

static int type_size(DType dtype)
{
    return dtype == DTYPE_NONE ? 1 : dtype_size(dtype);
}

static bool add_attribute(Attributes *attributes, const char *name, DType dtype, int64_t count,
                          const char *values)
{
    bool is_text = dtype == DTYPE_NONE;
    Attribute value = {is_text ? ATTRIBUTE_STRINGS : ATTRIBUTE_NUMBERS, dtype,
                       .count = is_text ? 1 : count};
    text_add_bytes(&value.values, values,
                   is_text ? strnlen(values, (size_t)count) : (size_t)(count * dtype_size(dtype)));
    if (is_text)
        text_add_bytes(&value.values, "", 1);
    else if (!value.values.failed)
        swap_bytes(value.values.data, count, dtype);
    bool added = !value.values.failed && attributes_set(attributes, name, &value);
    attribute_free(&value);
    return added;
}

/* Only checks them if `attributes` is NULL. */
static bool take_attributes(Cursor *self, AttributeList *list, Attributes *attributes)
{
    list->at = self->at;
    int64_t left;
    if (!take_list(self, ATTRIBUTES_TAG, CLASSIC_MOST_ATTRIBUTES, "attributes", &left))
        return false;
    for (; left > 0; left--) {
        Name name;
        DType dtype;
        int64_t count;
        if (!take_name(self, name) || !take_type(self, &dtype) ||
            !take_count(self, CLASSIC_MOST_HEADER_BYTES, "values in an attribute", &count))
            return false;
        const char *values = take(self, round_up(count * type_size(dtype), 4));
        if (!values)
            return false;
        if (attributes && !add_attribute(attributes, name, dtype, count, values))
            return fail_no_memory(self->error);
    }
    list->bytes = self->at - list->at;
    return true;
}

static bool take_dimensions(Cursor *self)
{
    ClassicHeader *header = self->header;
    int64_t count;
    if (!take_list(self, CLASSIC_DIMENSIONS_TAG, CLASSIC_MOST_DIMENSIONS, "dimensions", &count) ||
        !(header->length = allocate(((size_t)count + 1) * sizeof *header->length, self->error)))
        return false;
    for (int i = 0, unlimited = 0; i < count; i++) {
        Name name;
        if (!take_name(self, name) ||
            !take_count(self, INT64_MAX, "elements along a dimension", &header->length[i]))
            return false;
        if (header->length[i] == 0 && unlimited++ > 0)
            return fail_damaged(self, "two dimensions are unlimited");
        if (!string_list_add(&header->dimensions, name))
            return fail_no_memory(self->error);
    }
    return true;
}

/* Gives the unlimited dimension the extent `records`. Adds the names, unless `names` is NULL. */
static bool take_shape(Cursor *self, int64_t records, Shape *shape, bool *is_record,
                       StringList *names)
{
    const ClassicHeader *header = self->header;
    int64_t rank;
    if (!take_count(self, MAX_RANK, "dimensions of one variable", &rank))
        return false;
    shape->rank = (int)rank;
    *is_record = false;
    for (int axis = 0; axis < rank; axis++) {
        int64_t number;
        if (!take_integer(self, count_size(header), &number))
            return false;
        if (number < 0 || number >= header->dimensions.count)
            return fail_damaged(self, "a variable has a dimension that is not there");
        if (header->length[number] == 0 && axis > 0)
            return fail_damaged(self, "a variable's unlimited dimension is not its first");
        *is_record |= header->length[number] == 0;
        shape->dim[axis] = header->length[number] ? header->length[number] : records;
        if (names && !string_list_add(names, header->dimensions.items[number]))
            return fail_no_memory(self->error);
    }
    return shape_check(shape, header->label, self->error);
}

/* Writers state it with or without padding, or not at all; and 4 bytes cannot hold a large one. */
static bool is_size_of(int64_t stated, int64_t bytes)
{
    return stated == 0 || stated == bytes || stated == round_up(bytes, 4) || bytes > INT32_MAX - 4;
}

static bool take_variable(Cursor *self, ClassicVariable *variable)
{
    ClassicHeader *header = self->header;
    Name name;
    Shape record;
    int64_t stated;
    if (!take_name(self, name) || !directory_add(&header->names, name, header->label, self->error))
        return false;
    variable->dimensions_at = self->at;
    if (!take_shape(self, 1, &record, &variable->is_record, NULL) ||
        !take_attributes(self, &variable->attributes, NULL) || !take_type(self, &variable->dtype) ||
        !take_integer(self, count_size(header), &stated) ||
        !take_integer(self, header->version == 1 ? 4 : 8, &variable->begin))
        return false;
    variable->bytes = shape_elements(&record) * type_size(variable->dtype);
    return is_size_of(stated, variable->bytes) ||
           fail(self->error, ERROR_DATA,
                "%s: its netCDF header is damaged: it gives %s %" PRIu64
                " bytes, but its shape takes %" PRId64,
                header->label, name, (uint64_t)stated, variable->bytes);
}

static bool take_variables(Cursor *self)
{
    ClassicHeader *header = self->header;
    int64_t count;
    if (!take_list(self, VARIABLES_TAG, DIRECTORY_MOST_ARRAYS, "variables", &count) ||
        !(header->variable = allocate(((size_t)count + 1) * sizeof *header->variable, self->error)))
        return false;
    for (int i = 0; i < count; i++)
        if (!take_variable(self, &header->variable[i]))
            return false;
    return directory_finish(&header->names, header->label, self->error);
}

bool classic_header_read(ClassicHeader *header, Input *input, const char *label, Error *error)
{
    Extent extent;
    input_extent(input, &extent);
    *header = (ClassicHeader){input, label, .file_bytes = extent.length};
    Cursor cursor = {header, 0, error};
    const char *magic = take(&cursor, 4);
    if (!magic)
        return false;
    header->version = (unsigned char)magic[3];
    if (!take_integer(&cursor, count_size(header), &header->records))
        return false;
    /* A writer that cannot seek back leaves all ones. */
    if (header->version != 5 && header->records == UINT32_MAX)
        header->records = -1;
    if (header->records < -1)
        return fail_damaged(&cursor, "the count of records is negative");
    if (!take_dimensions(&cursor) || !take_attributes(&cursor, &header->attributes, NULL) ||
        !take_variables(&cursor))
        return false;
    header->bytes.length = (size_t)cursor.at;
    return true;
}

bool classic_describe(ClassicHeader *header, const ClassicVariable *stored, Variable *variable,
                      Error *error)
{
    variable->dtype = stored->dtype;
    variable->type_name = "char";
    variable->unlimited = stored->is_record;
    return take_shape(&(Cursor){header, stored->dimensions_at, error}, header->records,
                      &variable->shape, &(bool){false}, &variable->dimensions);
}

bool classic_load_attributes(ClassicHeader *header, AttributeList list, Attributes *attributes,
                             Error *error)
{
    return take_attributes(&(Cursor){header, list.at, error}, &list, attributes);
}

void classic_header_free(ClassicHeader *header)
{
    text_free(&header->bytes);
    string_list_free(&header->dimensions);
    free(header->length);
    directory_free(&header->names);
    free(header->variable);
}
