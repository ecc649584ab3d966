#include "formats/zarr/attributes.h"

#include "core/decimal.h"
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

static void add_encoded_float(double value, Text *json)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits = __builtin_bswap64(bits);
    text_add(json, "\"");
    for (int i = 0; i < FLOAT_DIGITS; i++, bits <<= 6)
        text_add_bytes(json, &BASE64[bits >> 58], 1);
    text_add(json, "=\"");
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

void zarr_add_number(const void *element, DType dtype, Text *json)
{
    char digits[DECIMAL_CAPACITY];
    /* Readers take any float for a float64, so it gets that type's digits. */
    double real = element_number(element, dtype).real;
    if (dtype == DTYPE_BOOL) {
        text_add(json, real != 0 ? "true" : "false");
    } else if (!dtype_is_float(dtype)) {
        decimal_format(digits, dtype, element);
        text_add(json, digits);
    } else if (isfinite(real)) {
        decimal_format(digits, DTYPE_FLOAT64, &real);
        text_printf(json, "%s%s", digits, strpbrk(digits, ".e") ? "" : ".0");
    } else {
        text_add(json, isnan(real) ? "\"NaN\"" : real > 0 ? "\"Infinity\"" : "\"-Infinity\"");
    }
}

void zarr_add_name(const char *name, Text *json)
{
    text_add(json, json->length > 0 && json->data[json->length - 1] == '{' ? "" : ", ");
    text_add_json(json, name);
    text_add(json, ": ");
}

/* Quotes Python's bare NaN and Infinity, for which tensorstore would refuse the whole array. */
static void add_strictly(const char *value, Text *json)
{
    bool in_string = false;
    for (size_t length; *value; value += length) {
        length = in_string && *value == '\\' ? 2 : 1;
        in_string ^= *value == '"';
        bool is_word = !in_string && strchr("NI", value[*value == '-']) && value[*value == '-'];
        length = is_word ? strcspn(value, " ,]}") : length;
        text_printf(json, is_word ? "\"%.*s\"" : "%.*s", (int)length, value);
    }
}

static void add_value(const Attribute *value, Text *json)
{
    if (value->kind == ATTRIBUTE_JSON) {
        add_strictly(value->values.data, json);
    } else if (value->kind != ATTRIBUTE_NUMBERS) {
        attribute_add_json(value, json);
    } else {
        text_add(json, value->count == 1 ? "" : "[");
        for (int64_t i = 0; i < value->count; i++) {
            text_add(json, i > 0 ? ", " : "");
            zarr_add_number(value->values.data + i * dtype_size(value->dtype), value->dtype, json);
        }
        text_add(json, value->count == 1 ? "" : "]");
    }
}

/* What the array's own metadata says, or what marks nothing but NaN. */
static bool is_implied(const ZarrNode *node, const char *name, const Attribute *value)
{
    const Variable *variable = &node->base;
    Number number;
    bool is_number = attribute_numbers(value, &number, 1) == 1;
    bool is_nan = is_number && isnan(number.real);
    if (strcmp(name, "_FillValue") == 0)
        return !is_number || variable->dtype == DTYPE_NONE ||
               (node->version == 2 && (is_nan || zarr_has_dimension_names(node)));
    return strcmp(name, ZARR2_DIMENSIONS) == 0 || (strcmp(name, "missing_value") == 0 && is_nan) ||
           (strcmp(name, "dtype") == 0 && variable->dtype == DTYPE_BOOL);
}

void zarr_add_attributes(const ZarrNode *node, Text *json)
{
    const Attributes *attributes = &node->base.attributes;
    for (int i = 0; i < attributes->names.count; i++) {
        const char *name = attributes->names.items[i];
        const Attribute *value = &attributes->values[i];
        Number mark;
        if (is_implied(node, name, value))
            continue;
        zarr_add_name(name, json);
        if (node->version == 3 && strcmp(name, "_FillValue") == 0 &&
            dtype_is_float(node->base.dtype) && attribute_numbers(value, &mark, 1) == 1)
            add_encoded_float(mark.real, json);
        else
            add_value(value, json);
    }
}
