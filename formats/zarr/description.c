/* Turns the metadata of either version into a node. */
#include "core/element.h"
#include "core/sizes.h"
#include "formats/dataset/variable_attributes.h"
#include "formats/zarr/attributes.h"
#include "formats/zarr/codec_list.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void hold_strings(ZarrNode *node, StringKind kind, int64_t bytes)
{
    node->base.is_text = true;
    node->base.type_name = "string";
    node->layout.string_kind = kind;
    node->layout.string_bytes = bytes;
}

static void name_type(ZarrNode *node, Json *type)
{
    const char *name = zarr_extension_name(type);
    snprintf(node->type_name, sizeof node->type_name, "%s", *name ? name : "compound");
    node->base.type_name = node->type_name;
}

/* NumPy's spelling, such as "<f4". */
static bool read_type_2(ZarrNode *node, Json *document)
{
    Json *type = json_member(document, "dtype");
    const char *text = json_string(type);
    name_type(node, type);
    if (strlen(text) < 2 || !strchr("<>|", text[0]))
        return *text || json_kind(type) == JSON_ARRAY;
    node->layout.is_big_endian = text[0] == '>';
    char *end;
    long size = strtol(text + 2, &end, 10);
    bool is_sized = !*end && size > 0 && size < INT_MAX;
    Json *filter = json_item(json_member(document, "filters"), 0);
    if (text[1] == 'O' && strcmp(json_string(json_member(filter, "id")), "vlen-utf8") == 0)
        hold_strings(node, STRINGS_VARIABLE, 0);
    else if (is_sized && text[1] == 'U')
        hold_strings(node, STRINGS_UTF32, 4 * (int64_t)size);
    else if (is_sized && text[1] == 'S')
        hold_strings(node, STRINGS_BYTES, size);
    else if (is_sized)
        node->base.dtype = dtype_from_kind(text[1], (int)size);
    return true;
}

static bool read_type_3(ZarrNode *node, Json *document)
{
    Json *type = json_member(document, "data_type");
    const char *name = zarr_extension_name(type);
    name_type(node, type);
    for (DType dtype = DTYPE_BOOL; dtype < DTYPE_COUNT; dtype++)
        if (strcmp(name, dtype_name(dtype)) == 0)
            node->base.dtype = dtype;
    Number bytes;
    bool is_sized = json_number(zarr_setting(type, "length_bytes"), &bytes) &&
                    number_cast(&bytes, DTYPE_UINT32) && bytes.magnitude > 0;
    if (strcmp(name, "string") == 0)
        hold_strings(node, STRINGS_VARIABLE, 0);
    else if (is_sized && strcmp(name, "fixed_length_utf32") == 0)
        hold_strings(node, STRINGS_UTF32, (int64_t)bytes.magnitude);
    else if (is_sized && strcmp(name, "null_terminated_bytes") == 0)
        hold_strings(node, STRINGS_BYTES, (int64_t)bytes.magnitude);
    return *name;
}

/* A number, a word such as "NaN", or a float's bits in hexadecimal. */
static bool read_real(Json *value, DType dtype, uint8_t *element)
{
    const char *text = json_string(value);
    size_t size = (size_t)dtype_size(dtype);
    if (strncmp(text, "0x", 2) == 0) {
        memcpy(element, &(uint64_t){strtoull(text, NULL, 16)}, size);
        return strlen(text) == 2 + 2 * size &&
               strspn(text + 2, "0123456789abcdefABCDEF") == 2 * size;
    }
    Number number;
    if (!json_number(value, &number) && !number_parse(text, &number))
        return false;
    if (dtype == DTYPE_BOOL)
        *element = number.real != 0;
    else if (dtype_is_float(dtype) || number_cast(&number, dtype))
        element_store(element, dtype, number);
    else
        return false;
    return true;
}

/* Without one, absent chunks are zeros. */
static bool read_fill(ZarrNode *node, Json *value)
{
    DType dtype = node->base.dtype;
    uint8_t *fill = node->layout.fill;
    if (!value || dtype == DTYPE_NONE)
        return true;
    DType part = dtype_part(dtype);
    return dtype_is_complex(dtype) && json_length(value) == 2
               ? read_real(json_item(value, 0), part, fill) &&
                     read_real(json_item(value, 1), part, fill + dtype_size(part))
               : read_real(value, part, fill);
}

static void swap_fill(ChunkLayout *layout, int part_size)
{
    uint8_t little[sizeof layout->fill];
    memcpy(little, layout->fill, sizeof little);
    for (int i = 0; i < COUNT_OF(little); i++)
        layout->fill[i] = little[i ^ (part_size - 1)];
}

static bool read_separator(ChunkKeys *keys, Json *given, char usual)
{
    const char *text = json_string(given);
    keys->separator = (char)(given ? text[0] : usual);
    return !given || strcmp(text, ".") == 0 || strcmp(text, "/") == 0;
}

/* Stores from before dimension_separator was specified may nest their chunks without saying so. */
static char usual_separator_2(const ZarrNode *node)
{
    char first_row[PATH_MAX];
    bool is_nested = node->base.shape.rank > 1 &&
                     zarr_join(first_row, node->folder, "0/", &(Error){0}) &&
                     access(first_row, F_OK) == 0;
    return is_nested ? '/' : '.';
}

static bool read_chunks(ZarrNode *node, const Json *list)
{
    return zarr_read_shape(list, 1, &node->base.chunks) &&
           node->base.chunks.rank == node->base.shape.rank &&
           shape_check(&node->base.chunks, node->folder, &(Error){0});
}

/* NCZarr gives each name as a path. */
static bool read_dimensions(ZarrNode *node, Json *names, bool are_paths, Error *error)
{
    if (names && (json_kind(names) != JSON_ARRAY || json_length(names) != node->base.shape.rank))
        return zarr_fail_member(node, "list of dimension names", error);
    for (int axis = 0; axis < json_length(names); axis++) {
        const char *name = json_string(json_item(names, axis));
        if (!string_list_add(&node->base.dimensions, are_paths ? basename(name) : name))
            return fail_no_memory(error);
    }
    return true;
}

/* Any array has a fill value. Only xarray and netCDF, which name the axes, mean "missing" by it. */
static bool state_missing_value(ZarrNode *node, Error *error)
{
    DType dtype = node->base.dtype;
    return dtype == DTYPE_NONE || dtype == DTYPE_BOOL || dtype_is_complex(dtype) ||
           variable_set_number(&node->base, "_FillValue", element_number(node->layout.fill, dtype),
                               dtype) ||
           fail_no_memory(error);
}

static bool describe_array_2(ZarrNode *node, Json *document, Json *attributes, Error *error)
{
    Json *fill = json_member(document, "fill_value");
    const char *order = json_string(json_member(document, "order"));
    const char *wrong =
        !read_type_2(node, document)                          ? "dtype"
        : !read_chunks(node, json_member(document, "chunks")) ? "chunks"
        : !read_fill(node, fill)                              ? "fill_value"
        : strcmp(order, "C") != 0 && strcmp(order, "F") != 0  ? "order"
        : !read_separator(&node->layout.keys, json_member(document, "dimension_separator"),
                          usual_separator_2(node))
            ? "dimension_separator"
            : NULL;
    if (wrong)
        return zarr_fail_member(node, wrong, error);
    Json *names = json_member(attributes, ZARR2_DIMENSIONS);
    Json *paths = json_member(json_member(attributes, "_nczarr_array"), "dimension_references");
    if (json_length(paths) != node->base.shape.rank)
        paths = NULL;
    return zarr_read_codecs_2(node, document, *order == 'F', error) &&
           read_dimensions(node, names ? names : paths, !names, error) &&
           zarr_read_attributes(node, attributes, error) &&
           (!fill || (!names && !paths) || state_missing_value(node, error));
}

static bool read_grid(ZarrNode *node, Json *grid)
{
    const char *name = zarr_extension_name(grid);
    if (!*name || strcmp(name, "regular") == 0)
        return read_chunks(node, zarr_setting(grid, "chunk_shape"));
    zarr_note_obstacle(node, "the chunk grid", name);
    return true;
}

static bool read_keys(ZarrNode *node, Json *encoding)
{
    const char *name = zarr_extension_name(encoding);
    ChunkKeys *keys = &node->layout.keys;
    keys->has_prefix = strcmp(name, "default") == 0;
    if (!keys->has_prefix && strcmp(name, "v2") != 0)
        zarr_note_obstacle(node, "the chunk key encoding", name);
    return *name &&
           read_separator(keys, zarr_setting(encoding, "separator"), keys->has_prefix ? '/' : '.');
}

/* An extension may change what the chunks mean, unless it says otherwise. */
static void note_extensions(ZarrNode *node, Json *document)
{
    static const char *const KNOWN[] = {
        "zarr_format", "node_type", "shape",      "data_type",       "chunk_grid",
        "fill_value",  "codecs",    "attributes", "dimension_names", "chunk_key_encoding"};
    for (JsonMember member = {0}; json_next_member(document, &member);) {
        Number needed;
        bool is_harmless =
            json_number(json_member(member.value, "must_understand"), &needed) && needed.real == 0;
        for (int i = 0; i < COUNT_OF(KNOWN); i++)
            is_harmless |= strcmp(member.name, KNOWN[i]) == 0;
        if (strcmp(member.name, "storage_transformers") == 0) {
            if (json_length(member.value) > 0)
                zarr_note_obstacle(node, "the storage transformer",
                                   zarr_extension_name(json_item(member.value, 0)));
        } else if (!is_harmless && member.value) {
            zarr_note_obstacle(node, "the extension", member.name);
        }
    }
}

static bool describe_array_3(ZarrNode *node, Json *document, Error *error)
{
    const char *wrong = !read_type_3(node, document)                            ? "data_type"
                        : !read_grid(node, json_member(document, "chunk_grid")) ? "chunk_grid"
                        : !read_fill(node, json_member(document, "fill_value")) ? "fill_value"
                        : !read_keys(node, json_member(document, "chunk_key_encoding"))
                            ? "chunk_key_encoding"
                            : NULL;
    if (wrong)
        return zarr_fail_member(node, wrong, error);
    note_extensions(node, document);
    return (node->obstacle[0] || zarr_read_codecs_3(node, document, error)) &&
           read_dimensions(node, json_member(document, "dimension_names"), false, error) &&
           zarr_read_attributes(node, json_member(document, "attributes"), error);
}

bool zarr_describe_node(ZarrNode *node, Json *document, Json *attributes, Error *error)
{
    Variable *variable = &node->base;
    Number version;
    if (!json_number(json_member(document, "zarr_format"), &version) ||
        version.real != node->version)
        return zarr_fail_member(node, "zarr_format", error);
    if (node->version == 3) {
        const char *kind = json_string(json_member(document, "node_type"));
        variable->is_group = strcmp(kind, "group") == 0;
        attributes = json_member(document, "attributes");
        if (!variable->is_group && strcmp(kind, "array") != 0)
            return zarr_fail_member(node, "node_type", error);
    }
    if (variable->is_group)
        return zarr_read_attributes(node, attributes, error);
    if (!zarr_read_shape(json_member(document, "shape"), 0, &variable->shape))
        return zarr_fail_member(node, "shape", error);
    if (!shape_check(&variable->shape, node->folder, error) ||
        !(node->version == 3 ? describe_array_3(node, document, error)
                             : describe_array_2(node, document, attributes, error)))
        return false;
    if (node->layout.is_big_endian && variable->dtype != DTYPE_NONE)
        swap_fill(&node->layout, dtype_size(dtype_part(variable->dtype)));
    return true;
}
