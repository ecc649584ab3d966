#include "formats/zarr/attributes.h"

#include "core/element.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static const char BASE64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/* The 8 bytes of a float64 take so many digits, and then a "=". */
enum { FLOAT_DIGITS = 11 };

/* In Zarr 3, xarray writes a float's _FillValue as the base64 of a float64. */
static bool decode_float(const char *text, double *value)
{
    if (strspn(text, BASE64) != FLOAT_DIGITS || strcmp(text + FLOAT_DIGITS, "=") != 0)
        return false;
    uint64_t bits = 0;
    for (int i = 0; i < FLOAT_DIGITS; i++) {
        uint64_t digit = (uint64_t)(strchr(BASE64, text[i]) - BASE64);
        bits = i < FLOAT_DIGITS - 1 ? bits << 6 | digit : bits << 4 | digit >> 2;
    }
    memcpy(value, &(uint64_t){__builtin_bswap64(bits)}, sizeof *value);
    return true;
}

/* A value that is no list stands for a list of one. */
static int64_t count_of(const Json *value)
{
    return json_kind(value) == JSON_ARRAY ? json_length(value) : 1;
}

static Json *item_of(Json *value, int64_t index)
{
    return json_kind(value) == JSON_ARRAY ? json_item(value, index) : value;
}

/* DTYPE_NONE unless all are numbers, or all booleans. */
static DType common_type(Json *value)
{
    DType common = DTYPE_NONE;
    for (int64_t i = 0; i < count_of(value); i++) {
        Number number;
        bool is_boolean = json_kind(item_of(value, i)) == JSON_BOOLEAN;
        if (!json_number(item_of(value, i), &number) ||
            (i > 0 && is_boolean != (common == DTYPE_BOOL)))
            return DTYPE_NONE;
        DType own = is_boolean                          ? DTYPE_BOOL
                    : number.is_float                   ? DTYPE_FLOAT64
                    : number_cast(&number, DTYPE_INT64) ? DTYPE_INT64
                                                        : DTYPE_UINT64;
        common = i > 0 ? dtype_promote(common, own) : own;
    }
    return common;
}

static bool are_strings(Json *value)
{
    for (int64_t i = 0; i < count_of(value); i++)
        if (json_kind(item_of(value, i)) != JSON_STRING)
            return false;
    return count_of(value) > 0;
}

static Attribute attribute_of_json(Json *value)
{
    DType dtype = common_type(value);
    if (dtype == DTYPE_NONE && !are_strings(value)) {
        Attribute nested = {ATTRIBUTE_JSON, .count = 1};
        json_add_text(value, &nested.values);
        text_add_bytes(&nested.values, "", 1);
        return nested;
    }
    Attribute attribute = {dtype == DTYPE_NONE ? ATTRIBUTE_STRINGS : ATTRIBUTE_NUMBERS, dtype,
                           .count = count_of(value)};
    for (int64_t i = 0; i < attribute.count; i++) {
        const char *string = json_string(item_of(value, i));
        Number number;
        uint64_t element;
        if (json_number(item_of(value, i), &number)) {
            element_store(&element, dtype, number);
            text_add_bytes(&attribute.values, &element, (size_t)dtype_size(dtype));
        } else {
            text_add_bytes(&attribute.values, string, strlen(string) + 1);
        }
    }
    return attribute;
}

static bool is_left_out(const ZarrNode *node, const JsonMember *member)
{
    double part;
    bool marks_nothing =
        !member->value ||
        (dtype_is_complex(node->base.dtype) &&
         decode_float(json_string(json_item(member->value, 0)), &part) && isnan(part));
    return strcmp(member->name, ZARR2_DIMENSIONS) == 0 ||
           strncasecmp(member->name, "_nczarr_", strlen("_nczarr_")) == 0 ||
           (strcmp(member->name, "_FillValue") == 0 && marks_nothing);
}

/* In the array's own type, as in netCDF, if that holds it. */
static Attribute read_missing_value(const ZarrNode *node, Json *value)
{
    DType dtype = node->base.dtype;
    Number number = {.is_float = true};
    if (dtype == DTYPE_NONE || dtype == DTYPE_BOOL || dtype_is_complex(dtype) ||
        !(decode_float(json_string(value), &number.real) || json_number(value, &number)))
        return attribute_of_json(value);
    return number_cast(&number, dtype) ? attribute_of_number(number, dtype)
           : number.is_float           ? attribute_of_number(number, DTYPE_FLOAT64)
                                       : attribute_of_json(value);
}

bool zarr_read_attributes(ZarrNode *node, Json *object, Error *error)
{
    Attributes *attributes = &node->base.attributes;
    if (object && json_kind(object) != JSON_OBJECT)
        return zarr_fail_member(node, "attributes", error);
    for (JsonMember member = {0}; json_next_member(object, &member);) {
        if (is_left_out(node, &member))
            continue;
        if (attributes->names.count == ZARR_MOST_ATTRIBUTES)
            return fail(error, ERROR_DATA, "%s: has over %d attributes", node->folder,
                        ZARR_MOST_ATTRIBUTES);
        bool is_mark =
            strcmp(member.name, "_FillValue") == 0 || strcmp(member.name, "missing_value") == 0;
        Attribute value =
            is_mark ? read_missing_value(node, member.value) : attribute_of_json(member.value);
        bool is_set = attributes_set(attributes, member.name, &value);
        attribute_free(&value);
        if (!is_set)
            return fail_no_memory(error);
    }
    return true;
}
