#include "formats/hdf5/library/types.h"

#include "core/digest.h"
#include "core/sizes.h"
#include "formats/cf/packing.h"

#include <stdlib.h>
#include <string.h>

static hid_t bool_type(void)
{
    hid_t type = H5Tenum_create(H5T_STD_I8LE);
    H5Tenum_insert(type, "FALSE", &(int8_t){0});
    H5Tenum_insert(type, "TRUE", &(int8_t){1});
    return type;
}

static hid_t float16_type(void)
{
    hid_t type = H5Tcopy(H5T_IEEE_F32LE);
    H5Tset_fields(type, 15, 10, 5, 0, 10);
    H5Tset_size(type, 2);
    H5Tset_ebias(type, 15);
    return type;
}

/* What h5py and MATLAB call the parts of a complex number. */
static const char *const PART_NAMES[][2] = {{"r", "i"}, {"real", "imag"}};

static hid_t complex_type(DType dtype, H5T_order_t order, const char *const name[2])
{
    hid_t part = H5Tcopy(dtype == DTYPE_COMPLEX64 ? H5T_IEEE_F32LE : H5T_IEEE_F64LE);
    H5Tset_order(part, order);
    hid_t type = H5Tcreate(H5T_COMPOUND, (size_t)dtype_size(dtype));
    H5Tinsert(type, name[0], 0, part);
    H5Tinsert(type, name[1], H5Tget_size(part), part);
    h5_release(part);
    return type;
}

hid_t h5_type(DType dtype)
{
    if (dtype_is_complex(dtype))
        return complex_type(dtype, H5T_ORDER_LE, PART_NAMES[0]);
    if (dtype == DTYPE_BOOL)
        return bool_type();
    if (dtype == DTYPE_FLOAT16)
        return float16_type();
    const hid_t standard[DTYPE_COUNT] = {
        [DTYPE_INT8] = H5T_STD_I8LE,      [DTYPE_INT16] = H5T_STD_I16LE,
        [DTYPE_INT32] = H5T_STD_I32LE,    [DTYPE_INT64] = H5T_STD_I64LE,
        [DTYPE_UINT8] = H5T_STD_U8LE,     [DTYPE_UINT16] = H5T_STD_U16LE,
        [DTYPE_UINT32] = H5T_STD_U32LE,   [DTYPE_UINT64] = H5T_STD_U64LE,
        [DTYPE_FLOAT32] = H5T_IEEE_F32LE, [DTYPE_FLOAT64] = H5T_IEEE_F64LE,
    };
    return H5Tcopy(standard[dtype]);
}

hid_t h5_netcdf_type(DType dtype)
{
    if (!strchr("biuf", dtype_kind(dtype)))
        return H5I_INVALID_HID;
    return h5_type(netcdf_dtype(dtype));
}

static bool has_complex_layout(hid_t type, DType dtype, H5T_order_t order)
{
    bool equal = false;
#if H5_VERSION_GE(2, 0, 0)
    hid_t little = dtype == DTYPE_COMPLEX64 ? H5T_COMPLEX_IEEE_F32LE : H5T_COMPLEX_IEEE_F64LE;
    hid_t big = dtype == DTYPE_COMPLEX64 ? H5T_COMPLEX_IEEE_F32BE : H5T_COMPLEX_IEEE_F64BE;
    equal = H5Tequal(type, order == H5T_ORDER_LE ? little : big) > 0;
#endif
    for (int i = 0; i < COUNT_OF(PART_NAMES) && !equal; i++) {
        hid_t compound = complex_type(dtype, order, PART_NAMES[i]);
        equal = H5Tequal(type, compound) > 0;
        h5_release(compound);
    }
    return equal;
}

static bool has_layout_of(hid_t type, DType dtype, H5T_order_t order)
{
    if (dtype_is_complex(dtype))
        return has_complex_layout(type, dtype, order);
    hid_t standard = h5_type(dtype);
    if (order != H5T_ORDER_LE)
        H5Tset_order(standard, order);
    bool equal = H5Tequal(type, standard) > 0;
    h5_release(standard);
    return equal;
}

static DType float_dtype(hid_t type)
{
    size_t sign_at;
    size_t exponent_at;
    size_t exponent_bits;
    size_t mantissa_at;
    size_t mantissa_bits;
    if (H5Tget_fields(type, &sign_at, &exponent_at, &exponent_bits, &mantissa_at, &mantissa_bits) <
        0)
        return DTYPE_NONE;
    if (exponent_bits == 5 && mantissa_bits == 10 && H5Tget_size(type) == 2)
        return DTYPE_FLOAT16;
    if (exponent_bits <= 8 && mantissa_bits <= 23 && H5Tget_size(type) <= 4)
        return DTYPE_FLOAT32;
    return exponent_bits <= 11 && mantissa_bits <= 52 ? DTYPE_FLOAT64 : DTYPE_NONE;
}

/* Only layouts that need no conversion count: HDF5 converts compounds by their members' names, and
 * silently skips those that do not match. */
static DType complex_dtype(hid_t type)
{
    for (DType dtype = DTYPE_COMPLEX64; dtype <= DTYPE_COMPLEX128; dtype++)
        if (H5Tget_size(type) == (size_t)dtype_size(dtype) &&
            (has_layout_of(type, dtype, H5T_ORDER_LE) || has_layout_of(type, dtype, H5T_ORDER_BE)))
            return dtype;
    return DTYPE_NONE;
}

DType h5_dtype(hid_t type)
{
    H5T_class_t class = H5Tget_class(type);
    if (class == H5T_FLOAT)
        return float_dtype(type);
    if (class == H5T_ENUM && has_layout_of(type, DTYPE_BOOL, H5T_ORDER_LE))
        return DTYPE_BOOL;
    if (class == H5T_STRING)
        return DTYPE_NONE;
    if (class != H5T_INTEGER && class != H5T_ENUM)
        return complex_dtype(type);
    size_t size = H5Tget_size(type);
    if (size > 8)
        return DTYPE_NONE;
    int whole_size = 1;
    while ((size_t)whole_size < size)
        whole_size *= 2;
    return dtype_from_kind(H5Tget_sign(type) == H5T_SGN_NONE ? 'u' : 'i', whole_size);
}

const char *h5_type_name(hid_t type)
{
    static const char *const CLASSES[] = {
        [H5T_INTEGER] = "wide integer",
        [H5T_FLOAT] = "extended float",
        [H5T_TIME] = "time",
        [H5T_STRING] = "string",
        [H5T_BITFIELD] = "bit field",
        [H5T_OPAQUE] = "opaque",
        [H5T_COMPOUND] = "compound",
        [H5T_REFERENCE] = "reference",
        [H5T_ENUM] = "enum",
        [H5T_VLEN] = "variable-length",
        [H5T_ARRAY] = "array",
#if H5_VERSION_GE(2, 0, 0)
        [H5T_COMPLEX] = "unusual complex",
#endif
    };
    DType dtype = h5_dtype(type);
    if (dtype != DTYPE_NONE)
        return dtype_name(dtype);
    int class = H5Tget_class(type);
    return class >= 0 && class < COUNT_OF(CLASSES) ? CLASSES[class] : "unknown";
}

bool h5_type_is_plain(hid_t type, bool *swapped)
{
    DType dtype = h5_dtype(type);
    bool is_enum = dtype != DTYPE_BOOL && H5Tget_class(type) == H5T_ENUM;
    hid_t stored = is_enum ? H5Tget_super(type) : H5Tcopy(type);
    *swapped = dtype != DTYPE_BOOL && has_layout_of(stored, dtype, H5T_ORDER_BE);
    bool is_plain = *swapped || has_layout_of(stored, dtype, H5T_ORDER_LE);
    h5_release(stored);
    return is_plain;
}

size_t h5_stored_element_size(hid_t dataset)
{
    hid_t type = H5Dget_type(dataset);
    size_t size = H5Tget_size(type);
    if (H5Tis_variable_str(type) > 0) {
        hid_t file = H5Iget_file_id(dataset);
        hid_t creation = H5Fget_create_plist(file);
        H5Pget_sizes(creation, &size, NULL);
        /* A length before the heap's address, and a number after it. */
        size += 2 * sizeof(uint32_t);
        h5_release(creation);
        h5_release(file);
    }
    h5_release(type);
    return size;
}

uint64_t h5_type_details(hid_t type)
{
    H5T_class_t class = H5Tget_class(type);
    if (class != H5T_ENUM && (class != H5T_STRING || H5Tis_variable_str(type) > 0))
        return 0;
    uint64_t sum =
        H5Tget_size(type) * H5T_NSTR + (class == H5T_STRING ? (uint64_t)H5Tget_strpad(type) : 0);
    for (int i = 0;
         class == H5T_ENUM && H5Tget_size(type) <= sizeof sum && i < H5Tget_nmembers(type); i++) {
        uint64_t value = 0;
        char *label = H5Tget_member_name(type, (unsigned)i);
        H5Tget_member_value(type, (unsigned)i, &value);
        sum += string_hash(label ? label : "") * (2 * value + 1);
        H5free_memory(label);
    }
    return sum;
}

void h5_take_strings(hid_t type, void *values, int64_t count, Text *strings)
{
    bool is_variable = H5Tis_variable_str(type) > 0;
    size_t size = H5Tget_size(type);
    for (int64_t i = 0; i < count; i++) {
        char *own = is_variable ? ((char **)values)[i] : (char *)values + (size_t)i * size;
        if (own)
            text_add_bytes(strings, own, is_variable ? strlen(own) : strnlen(own, size));
        text_add_bytes(strings, "", 1);
        if (is_variable)
            H5free_memory(own);
    }
}

void *h5_lay_out_strings(hid_t type, const char *strings, int64_t count)
{
    bool is_variable = H5Tis_variable_str(type) > 0;
    size_t size = H5Tget_size(type);
    void *values = note_allocation(calloc((size_t)count + 1, size));
    for (int64_t i = 0; values && i < count; i++, strings += strlen(strings) + 1) {
        if (is_variable)
            ((const char **)values)[i] = strings;
        else
            memcpy((char *)values + (size_t)i * size, strings, strnlen(strings, size));
    }
    return values;
}

hid_t h5_string_type(void)
{
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

void h5_reclaim(hid_t type, int64_t count, void *values)
{
    hid_t memory = H5Screate_simple(1, &(hsize_t){(hsize_t)count}, NULL);
#if H5_VERSION_GE(1, 12, 0)
    H5Treclaim(type, memory, H5P_DEFAULT, values);
#else
    H5Dvlen_reclaim(type, memory, H5P_DEFAULT, values);
#endif
    h5_release(memory);
}
