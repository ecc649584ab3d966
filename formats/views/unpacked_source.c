#include "formats/views/unpacked_source.h"

#include "core/byte_order.h"
#include "core/sizes.h"
#include "core/widen.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK = 1024 };

/* Every stored value is compared as a float64, but for 64-bit integers, which are compared as bits.
 */
typedef struct {
    Source base;
    Source *stored;
    int missings;
    double missing[MOST_MARKS + 3];
    uint64_t missing_bits[MOST_MARKS + 3];
} UnpackedSource;

static void add_missing(UnpackedSource *self, Number mark)
{
    if (isnan(mark.real))
        return;
    double *missing = &self->missing[self->missings];
    uint64_t *bits = &self->missing_bits[self->missings++];
    *missing = mark.real;
    *bits = number_bits(mark);
    /* By its bits, since _Unsigned may have changed the sign of the type. */
    if (!mark.is_float)
        widen(missing, bits, 1, self->stored->dtype);
}

/* Returns the first that is neither missing nor exact as a float64, or -1. */
static int mask_long_integers(const UnpackedSource *self, double *value, const uint8_t *bytes,
                              int count)
{
    bool is_signed = self->stored->dtype == DTYPE_INT64;
    for (int i = 0; i < count; i++) {
        uint64_t bits;
        memcpy(&bits, bytes + i * (int)sizeof bits, sizeof bits);
        for (int k = 0; k < self->missings; k++)
            value[i] = bits == self->missing_bits[k] ? (double)NAN : value[i];
        uint64_t magnitude = is_signed && bits >> 63 ? -bits : bits;
        if (!isnan(value[i]) && (fabs(value[i]) >= 0x1p64 || (uint64_t)fabs(value[i]) != magnitude))
            return i;
    }
    return -1;
}

static void mask_invalid(const Packing *packing, double *value, int count)
{
    for (int i = 0; i < count; i++)
        value[i] =
            value[i] < packing->lowest || value[i] > packing->highest ? (double)NAN : value[i];
}

/* Returns as mask_long_integers does. */
static int unpack_block(const UnpackedSource *self, void *out, const uint8_t *bytes, int count)
{
    const Source *stored = self->stored;
    const Packing *packing = &stored->packing;
    double value[BLOCK];
    widen(value, bytes, count, stored->dtype);
    bool is_long = dtype_size(stored->dtype) == 8 && !dtype_is_float(stored->dtype);
    int rounded = is_long ? mask_long_integers(self, value, bytes, count) : -1;
    for (int k = 0; !is_long && k < self->missings; k++)
        for (int i = 0; i < count; i++)
            value[i] = value[i] == self->missing[k] ? (double)NAN : value[i];
    if (packing->has_range && !packing->range_is_unpacked)
        mask_invalid(packing, value, count);
    /* Adding -0 changes nothing, not even the sign of a zero. */
    double shift = packing->shift != 0 ? packing->shift : -0.0;
    double scale = packing->scales ? packing->scale : 1;
    double offset = packing->offset != 0 ? packing->offset : -0.0;
    bool is_single = self->base.dtype == DTYPE_FLOAT32;
    for (int i = 0; is_single && i < count; i++)
        value[i] = (double)(((float)value[i] + (float)shift) * (float)scale + (float)offset);
    for (int i = 0; !is_single && i < count; i++)
        value[i] = (value[i] + shift) * scale + offset;
    if (packing->has_range && packing->range_is_unpacked)
        mask_invalid(packing, value, count);
    for (int i = 0; is_single && i < count; i++)
        ((float *)out)[i] = (float)value[i];
    if (!is_single)
        memcpy(out, value, (size_t)count * sizeof *value);
    return rounded;
}

#define MASK_FLOATS(Float)                                                                        \
    for (int k = 0; k < self->missings; k++) {                                                    \
        Float missing = (Float)self->missing[k];                                                  \
        for (int i = 0; i < count; i++)                                                           \
            ((Float *)data)[i] = ((Float *)data)[i] == missing ? (Float)NAN : ((Float *)data)[i]; \
    }

/* As unpack_block, in place, for floats that need no more than their marks replaced. */
static void mask_floats(const UnpackedSource *self, void *data, int count)
{
    if (self->base.dtype == DTYPE_FLOAT32)
        MASK_FLOATS(float)
    else
        MASK_FLOATS(double)
}

static bool holds_plain_floats(const UnpackedSource *self)
{
    const Source *stored = self->stored;
    return stored->dtype == self->base.dtype && !stored->packing.scales &&
           !stored->packing.has_range;
}

#define UNPACK_SHORTS(Float)                                                      \
    for (int i = 0; i < count; i++) {                                             \
        int32_t stored = (in[i] ^ sign) - sign;                                   \
        Float value = (Float)stored * (Float)scale + (Float)offset;               \
        ((Float *)out)[i] = (Float)stored == (Float)missing ? (Float)NAN : value; \
    }

/* As unpack_block, in one pass, for what most packed files hold. */
static void unpack_shorts(const UnpackedSource *self, void *restrict out,
                          const uint16_t *restrict in, int count)
{
    const Packing *packing = &self->stored->packing;
    int32_t sign = self->stored->dtype == DTYPE_INT16 ? 0x8000 : 0;
    double missing = self->missings ? self->missing[0] : (double)NAN;
    double scale = packing->scales ? packing->scale : 1;
    double offset = packing->offset != 0 ? packing->offset : -0.0;
    if (self->base.dtype == DTYPE_FLOAT32)
        UNPACK_SHORTS(float)
    else
        UNPACK_SHORTS(double)
}

static bool holds_plain_shorts(const UnpackedSource *self)
{
    DType dtype = self->stored->dtype;
    /* _FillValue and missing_value are often both given, and the same. */
    for (int k = 1; k < self->missings; k++)
        if (self->missing[k] != self->missing[0])
            return false;
    const Packing *packing = &self->stored->packing;
    return (dtype == DTYPE_INT16 || dtype == DTYPE_UINT16) && packing->shift == 0 &&
           !packing->has_range;
}

static bool unpack_blocks(const UnpackedSource *self, const Box *box, char *out, char *in,
                          Error *error)
{
    int size = dtype_size(self->stored->dtype);
    int64_t elements = shape_elements(&box->size);
    bool plain_shorts = holds_plain_shorts(self);
    bool plain_floats = holds_plain_floats(self);
    for (int64_t at = 0; at < elements; at += BLOCK) {
        int count = (int)min64(BLOCK, elements - at);
        char *to = out + at * dtype_size(self->base.dtype);
        if (self->stored->swapped)
            swap_bytes(in + at * size, count, self->stored->dtype);
        if (plain_floats) {
            mask_floats(self, to, count);
            continue;
        }
        uint16_t copy[BLOCK * sizeof(double) / sizeof(uint16_t)];
        memcpy(copy, in + at * size, (size_t)count * (size_t)size);
        if (plain_shorts)
            unpack_shorts(self, to, copy, count);
        int rounded = plain_shorts ? -1 : unpack_block(self, to, (uint8_t *)copy, count);
        if (rounded >= 0)
            return fail(error, ERROR_DATA,
                        "%s: decoding it to floats would round the integer stored at %s; add the "
                        "item decode=no to use the stored values",
                        self->base.label, box_index_text(box, at + rounded).text);
    }
    return true;
}

#ifdef __x86_64__
/* The same loops with wider vectors and a blend. Without FMA they give the same bits. */
__attribute__((target("avx2"), flatten)) static bool
unpack_with_avx2(const UnpackedSource *self, const Box *box, char *out, char *in, Error *error)
{
    return unpack_blocks(self, box, out, in, error);
}
#endif

static bool unpack(const UnpackedSource *self, const Box *box, char *out, char *in, Error *error)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        return unpack_with_avx2(self, box, out, in, error);
#endif
    return unpack_blocks(self, box, out, in, error);
}

/* A stream may have been given a length since it was opened. */
static void pass_length_on(const UnpackedSource *self)
{
    if (self->base.length_assumed && !self->stored->length_assumed) {
        self->stored->shape = self->base.shape;
        self->stored->length_assumed = true;
    }
}

/* Reads with `step` unless that is NULL. */
static bool read_and_unpack(const UnpackedSource *self, Box *box, const int64_t *step, void *data,
                            Error *error)
{
    Source *stored = self->stored;
    pass_length_on(self);
    /* The stored values go at the end of `data`, where unpacking reaches them before it overwrites
     * them; unless they are the wider ones. */
    int64_t elements = shape_elements(&box->size);
    int64_t growth = dtype_size(self->base.dtype) - dtype_size(self->stored->dtype);
    char *own =
        growth < 0 ? allocate((size_t)(elements * dtype_size(self->stored->dtype)), error) : NULL;
    char *in = growth < 0 ? own : (char *)data + elements * growth;
    bool read = in &&
                (step ? stored->ops->read_every(stored, box, step, in, error)
                      : source_read(stored, box, in, error)) &&
                unpack(self, box, data, in, error);
    free(own);
    return read;
}

static bool unpacked_read(Source *source, Box *box, void *data, Error *error)
{
    return read_and_unpack((UnpackedSource *)source, box, NULL, data, error);
}

static bool unpacked_read_every(Source *source, const Box *box, const int64_t *step, void *data,
                                Error *error)
{
    Box own = *box;
    return read_and_unpack((UnpackedSource *)source, &own, step, data, error);
}

static bool unpacked_spool(Source *source, Error *error)
{
    const UnpackedSource *self = (const UnpackedSource *)source;
    pass_length_on(self);
    bool spooled = source_spool(self->stored, error);
    source->shape = self->stored->shape;
    source->sequential = false;
    return spooled;
}

static bool unpacked_finish(Source *source, Error *error)
{
    pass_length_on((UnpackedSource *)source);
    return source_finish(((UnpackedSource *)source)->stored, error);
}

static void unpacked_cancel(Source *source)
{
    source_cancel(((UnpackedSource *)source)->stored);
}

static int64_t unpacked_seam(const Source *source, int axis, int64_t position, int64_t reach)
{
    return source_seam(((const UnpackedSource *)source)->stored, axis, position, reach);
}

static int64_t unpacked_packing_end(const Source *source, int64_t row)
{
    (void)row;
    const UnpackedSource *self = (const UnpackedSource *)source;
    const Packing *packing = &self->stored->packing;
    /* Rounding each value to float32 shows in a sum, and so does one that overflows. */
    bool suits = source->dtype == DTYPE_FLOAT64 && packing->scales && holds_plain_shorts(self) &&
                 fabs(packing->scale) + fabs(packing->offset) < (double)FLT_MAX;
    return suits && !source->sequential && !source->reversed && source->shape.rank > 0
               ? source->shape.dim[0]
               : 0;
}

static bool unpacked_read_packed(Source *source, const Box *box, uint16_t *data, PackedShorts *how,
                                 Error *error)
{
    const UnpackedSource *self = (const UnpackedSource *)source;
    Source *stored = self->stored;
    *how = (PackedShorts){stored->dtype == DTYPE_INT16 ? 0x8000 : 0,
                          self->missings ? (uint16_t)(int32_t)self->missing[0] : -1,
                          stored->packing.scale, stored->packing.offset};
    Box own = *box;
    if (!source_read(stored, &own, data, error))
        return false;
    if (stored->swapped)
        swap_bytes(data, shape_elements(&box->size), stored->dtype);
    return true;
}

static void unpacked_close(Source *source)
{
    source_close(((UnpackedSource *)source)->stored);
    free(source);
}

Source *unpacked_source_open(Source *stored, DType widened, Error *error)
{
    static const SourceOps OPS = {unpacked_read,
                                  unpacked_read_every,
                                  unpacked_spool,
                                  unpacked_finish,
                                  unpacked_cancel,
                                  unpacked_close,
                                  .seam = unpacked_seam,
                                  .packing_end = unpacked_packing_end,
                                  .read_packed = unpacked_read_packed};
    const Packing *packing = &stored->packing;
    bool widens = widened != DTYPE_NONE && (widened != stored->dtype || stored->swapped);
    if (!packing->scales && !packing->masks && !widens)
        return stored;
    UnpackedSource *self = allocate(sizeof *self, error);
    if (!self) {
        source_close(stored);
        return NULL;
    }
    self->stored = stored;
    self->base = *stored;
    self->base.ops = &OPS;
    stored->metadata = NULL;
    self->base.swapped = false;
    self->base.packing = (Packing){0};
    self->base.decoder = source_decoder(stored);
    self->base.is_unpacked = true;
    self->base.dtype = widened != DTYPE_NONE ? widened : packing_dtype(packing, stored->dtype);
    for (int i = 0; i < packing->marks.count; i++)
        add_missing(self, packing->marks.value[i]);
    if (packing->may_hold_nat)
        add_missing(self, number_from_int(NOT_A_TIME));
    return &self->base;
}
