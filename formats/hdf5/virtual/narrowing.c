#include "formats/hdf5/virtual/narrowing.h"

#include "core/float16.h"
#include "formats/hdf5/library/types.h"

#include <math.h>
#include <string.h>

bool h5_may_round_integers(hid_t from, hid_t to)
{
    DType own = h5_dtype(to);
    H5T_class_t class = H5Tget_class(from);
    return (class == H5T_INTEGER || class == H5T_ENUM) && own != DTYPE_NONE &&
           dtype_is_float(dtype_part(own)) &&
           H5Tget_size(from) >= (size_t)dtype_size(dtype_part(own));
}

bool h5_may_narrow(hid_t from, hid_t to)
{
    DType source = h5_dtype(from);
    DType own = h5_dtype(to);
    /* Enums are converted by their names, and not as numbers. */
    if (own == DTYPE_NONE || H5Tget_class(to) == H5T_ENUM)
        return false;
    return source == DTYPE_NONE || dtype_promote(source, own) != own ||
           h5_may_round_integers(from, to);
}

bool h5_fills_members(hid_t from, hid_t to)
{
    if (H5Tget_class(from) != H5T_COMPOUND || H5Tget_class(to) != H5T_COMPOUND)
        return true;
    bool fills = true;
    for (int i = 0; fills && i < H5Tget_nmembers(to); i++) {
        char *name = H5Tget_member_name(to, (unsigned)i);
        fills = name && H5Tget_member_index(from, name) >= 0;
        H5free_memory(name);
    }
    return fills;
}

hid_t h5_widened_type(hid_t type)
{
#if H5_VERSION_GE(2, 0, 0)
    if (H5Tget_class(type) == H5T_COMPLEX)
        return H5Tcomplex_create(H5T_NATIVE_LDOUBLE);
#endif
    if (H5Tget_class(type) != H5T_COMPOUND)
        return H5Tcopy(H5T_NATIVE_LDOUBLE);
    hid_t wide = H5Tcreate(H5T_COMPOUND, 2 * sizeof(long double));
    for (unsigned i = 0; i < 2; i++) {
        char *name = H5Tget_member_name(type, i);
        bool is_real_part = H5Tget_member_offset(type, i) == 0;
        H5Tinsert(wide, name, is_real_part ? 0 : sizeof(long double), H5T_NATIVE_LDOUBLE);
        H5free_memory(name);
    }
    return wide;
}

/* These set the low bytes of `bits`, and are false if the value does not fit. */
static bool narrow_float(long double value, DType dtype, bool has_integers, uint64_t *bits)
{
    double rounded = dtype_round(dtype, (double)value);
    if (dtype == DTYPE_FLOAT64)
        memcpy(bits, &rounded, sizeof rounded);
    else if (dtype == DTYPE_FLOAT32)
        memcpy(bits, &(float){(float)rounded}, sizeof(float));
    else
        *bits = float16_bits(rounded);
    return (long double)rounded == value ||
           !(isinf(rounded) || (has_integers && value == truncl(value)));
}

static bool narrow_integer(long double value, long double least, long double most, uint64_t *bits)
{
    if (!(value >= least && value <= most))
        return false;
    /* x86 converts a long double to an integer several times more slowly than a double. */
    double near = (double)value;
    if (fabs(near) < 0x1p53) {
        *bits = (uint64_t)(int64_t)near;
        return value == (long double)(int64_t)near;
    }
    *bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    return value == truncl(value);
}

bool narrow_elements(const Source *source, bool has_integers, const long double *wide,
                     int64_t count, void *data, Error *error)
{
    DType dtype = dtype_part(source->dtype);
    bool is_float = dtype_is_float(dtype);
    long double least = is_float ? 0 : (long double)dtype_min(dtype);
    long double most = is_float ? 0 : (long double)dtype_max(dtype);
    int size = dtype_size(dtype);
    uint8_t *out = data;
    for (const long double *end = wide + count * dtype_size(source->dtype) / size; wide < end;
         wide++) {
        uint64_t bits = 0;
        if (!(is_float ? narrow_float(*wide, dtype, has_integers, &bits)
                       : narrow_integer(*wide, least, most, &bits)))
            return fail(error, ERROR_DATA,
                        "%s: is a virtual dataset of %s, which cannot hold its source's value "
                        "%.20Lg; read the source itself, or make it with a wider type",
                        source->label, dtype_name(source->dtype), *wide);
        for (int byte = 0; byte < size; byte++)
            *out++ = (uint8_t)(bits >> 8 * (source->swapped ? size - 1 - byte : byte));
    }
    return true;
}
