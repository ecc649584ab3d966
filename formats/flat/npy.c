#include "formats/flat/npy.h"

#include "core/io.h"
#include "formats/flat/flat_source.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "\x93NUMPY"
#define RECORD "record"

enum {
    MAGIC_BYTES = 6,
    MAX_HEADER_BYTES = 65535,
    DATA_ALIGNMENT = 64,
    WORD_CAPACITY = NPY_TYPE_CAPACITY
};

bool npy_recognise(const Input *input, const char *head, bool *found, Error *error)
{
    (void)input, (void)error;
    *found = memcmp(head, MAGIC, MAGIC_BYTES) == 0;
    return true;
}

/* Steps over white space and then `token`, if that comes next. */
static bool accept(const char **cursor, const char *token)
{
    while (isspace((unsigned char)**cursor))
        (*cursor)++;
    if (strncmp(*cursor, token, strlen(token)) != 0)
        return false;
    *cursor += strlen(token);
    return true;
}

static bool accept_string(const char **cursor, char word[WORD_CAPACITY])
{
    if (!accept(cursor, "'") && !accept(cursor, "\""))
        return false;
    const char *end = strchr(*cursor, (*cursor)[-1]);
    if (!end || end - *cursor >= WORD_CAPACITY)
        return false;
    memcpy(word, *cursor, (size_t)(end - *cursor));
    word[end - *cursor] = '\0';
    *cursor = end + 1;
    return true;
}

static bool accept_shape(const char **cursor, Shape *shape)
{
    if (!accept(cursor, "("))
        return false;
    for (shape->rank = 0; !accept(cursor, ")");) {
        if (shape->rank == MAX_RANK || !isdigit((unsigned char)**cursor))
            return false;
        char *end;
        errno = 0;
        shape->dim[shape->rank++] = strtoll(*cursor, &end, 10);
        *cursor = end + (*end == 'L');
        if (errno || (!accept(cursor, ",") && **cursor != ')'))
            return false;
    }
    return true;
}

static bool accept_bool(const char **cursor, bool *value)
{
    *value = accept(cursor, "True");
    return *value || accept(cursor, "False");
}

/* Steps over the rest of a list of fields, whose names may hold brackets. */
static bool skip_fields(const char **cursor)
{
    int quote = 0;
    for (int depth = 1; depth > 0; (*cursor)++) {
        int next = (unsigned char)**cursor;
        if (!next)
            return false;
        if (quote && next == '\\' && (*cursor)[1])
            (*cursor)++;
        else if (quote ? next == quote : next == '\'' || next == '"')
            quote ^= next;
        else if (!quote)
            depth += (next == '[') - (next == ']');
    }
    return true;
}

static void interpret_type(const char *descr, Source *layout)
{
    const char *code = descr + (descr[0] && strchr("<>|=", descr[0]));
    layout->swapped = descr[0] == '>';
    char *end = NULL;
    long size = code[0] && isdigit((unsigned char)code[1]) ? strtol(code + 1, &end, 10) : 0;
    layout->dtype =
        end && !*end && size <= INT_MAX ? dtype_from_kind(code[0], (int)size) : DTYPE_NONE;
}

static bool check_numbers(const char *descr, const Source *layout, Error *error)
{
    if (strcmp(descr, RECORD) == 0)
        return fail(error, ERROR_DATA, "%s: holds records, not numbers; save one field",
                    layout->label);
    return layout->dtype != DTYPE_NONE ||
           fail(error, ERROR_DATA,
                "%s: holds NumPy type '%s'; only bool, integers, float16 to float64, complex64 and "
                "complex128 can be read",
                layout->label, descr);
}

static bool parse_dictionary(const char *header, Source *layout, char descr[WORD_CAPACITY],
                             Error *error)
{
    enum { DESCR = 1, ORDER = 2, SHAPE = 4 };
    int seen = 0;
    bool valid = accept(&header, "{");
    while (valid && !accept(&header, "}")) {
        char key[WORD_CAPACITY] = "";
        valid = accept_string(&header, key) && accept(&header, ":");
        if (valid && strcmp(key, "descr") == 0) {
            memcpy(descr, RECORD, sizeof RECORD);
            valid = accept(&header, "[") ? skip_fields(&header) : accept_string(&header, descr);
            seen |= DESCR;
        } else if (valid && strcmp(key, "fortran_order") == 0) {
            valid = accept_bool(&header, &layout->reversed);
            seen |= ORDER;
        } else {
            valid = valid && strcmp(key, "shape") == 0 && accept_shape(&header, &layout->shape);
            seen |= SHAPE;
        }
        valid = valid && (accept(&header, ",") || *header == '}');
    }
    if (!valid || seen != (DESCR | ORDER | SHAPE))
        return fail(error, ERROR_DATA, "%s: the .npy header is damaged, or has more than %d axes",
                    layout->label, MAX_RANK);
    if (layout->reversed)
        layout->shape = shape_reversed(&layout->shape);
    interpret_type(descr, layout);
    return shape_check(&layout->shape, layout->label, error);
}

bool npy_parse_header(const char *header, Source *layout, Error *error)
{
    char descr[WORD_CAPACITY];
    return parse_dictionary(header, layout, descr, error) && check_numbers(descr, layout, error);
}

static bool read_part(Input *input, void *data, int64_t bytes, const char *label, Error *error)
{
    int64_t got = input_read(input, data, bytes, error);
    return got == bytes ||
           (got >= 0 && fail(error, ERROR_DATA, "%s: ends inside its .npy header", label));
}

bool npy_read_header(Input *input, Source *layout, NpyHeader *about, Error *error)
{
    unsigned char start[MAGIC_BYTES + 2];
    if (!read_part(input, start, sizeof start, layout->label, error))
        return false;
    if (memcmp(start, MAGIC, MAGIC_BYTES) != 0)
        return fail(error, ERROR_DATA, "%s: does not begin with a .npy header", layout->label);
    int version = start[MAGIC_BYTES];
    if (version < 1 || version > 3)
        return fail(error, ERROR_DATA, "%s: .npy version %d is unknown", layout->label, version);
    uint32_t length = 0;
    int length_bytes = version == 1 ? 2 : 4;
    if (!read_part(input, &length, length_bytes, layout->label, error))
        return false;
    if (length > MAX_HEADER_BYTES)
        return fail(error, ERROR_DATA,
                    "%s: the .npy header claims %" PRIu32 " bytes; the limit is %d", layout->label,
                    length, MAX_HEADER_BYTES);
    char header[MAX_HEADER_BYTES + 1];
    header[length] = '\0';
    about->bytes = (int64_t)sizeof start + length_bytes + length;
    return read_part(input, header, length, layout->label, error) &&
           parse_dictionary(header, layout, about->type, error);
}

/* Calling numpy.save in a loop, or cat, puts several arrays in one file. */
static bool warn_of_more_arrays(const ArrayName *name, const Input *input, const Source *layout,
                                Error *error)
{
    Extent extent;
    char next[MAGIC_BYTES] = {0};
    int64_t bytes = shape_elements(&layout->shape) * dtype_size(layout->dtype);
    if (name->has_trailer || !input_extent(input, &extent) || extent.length <= bytes)
        return true;
    if (read_at(extent.fd, next, sizeof next, extent.offset + bytes) < 0)
        return input_fail_reading(input, error);
    return memcmp(next, MAGIC, sizeof next) != 0 ||
           warnings_add(name->warnings, error,
                        "%s: holds several arrays, and only the first is read; give trailer=yes "
                        "if that is meant",
                        name->label);
}

Source *npy_open(const ArrayName *name, Input *input, Error *error)
{
    Source layout = {.label = name->label};
    NpyHeader header;
    if (!npy_read_header(input, &layout, &header, error) ||
        !check_numbers(header.type, &layout, error) ||
        !warn_of_more_arrays(name, input, &layout, error))
        return NULL;
    return flat_source_open(&layout, input, 0, SURPLUS_IGNORED, error);
}

void npy_add_header(Text *out, DType dtype, const Shape *shape)
{
    enum { PREFIX_BYTES = MAGIC_BYTES + 4, EXTENT_DIGITS = 19 };
    Text dictionary = {0};
    text_printf(&dictionary, "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (",
                dtype_size(dtype) == 1 ? '|' : '<', dtype_kind(dtype), dtype_size(dtype));
    size_t spare = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        size_t before = dictionary.length;
        text_printf(&dictionary, "%s%" PRId64, axis ? ", " : "", shape->dim[axis]);
        if (axis == 0)
            spare = EXTENT_DIGITS - (dictionary.length - before);
    }
    text_add(&dictionary, shape->rank == 1 ? ",), }" : "), }");

    size_t length = dictionary.length + spare + 1;
    length += -(PREFIX_BYTES + length) % DATA_ALIGNMENT;
    text_add_bytes(out, MAGIC "\x01", MAGIC_BYTES + 2);
    text_add_bytes(out, &(uint16_t){(uint16_t)length}, 2);
    text_printf(out, "%-*s\n", (int)length - 1, text_string(&dictionary));
    out->failed |= dictionary.failed;
    text_free(&dictionary);
}
