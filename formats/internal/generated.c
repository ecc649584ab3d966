#include "formats/internal/generated.h"

#include "core/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct Generated Generated;

enum { BLOCK = 2048 };

/* Ten times the error of a rough normal number, as a share of its radius. */
#define ROUGH_MARGIN 1e-12

/* Writes up to BLOCK elements, from number `first` on. */
typedef void Formula(const Generated *generated, uint64_t first, int count, void *out);

struct Generated {
    Source base;
    Formula *formula;
    uint64_t key;
    DType wanted;
};

/* SplitMix64's output function (Steele, Lea and Flood), which needs no state between elements. */
static uint64_t random_bits(uint64_t key, uint64_t index)
{
    uint64_t bits = key + (index + 1) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* In [0, 1), and a multiple of 2^-digits. */
static double fraction(uint64_t bits, int digits)
{
    return (double)(int64_t)(bits >> (64 - digits) << (53 - digits)) * 0x1p-53;
}

static void zeros(const Generated *generated, uint64_t first, int count, void *out)
{
    (void)generated, (void)first;
    memset(out, 0, (size_t)count);
}

static void ones(const Generated *generated, uint64_t first, int count, void *out)
{
    (void)generated, (void)first;
    memset(out, 1, (size_t)count);
}

#define FILL(Type, value)                            \
    for (uint64_t i = 0; i < (uint64_t)count; i++) { \
        uint64_t index = first + i;                  \
        ((Type *)out)[i] = (Type)(value);            \
    }

static void ramp(const Generated *generated, uint64_t first, int count, void *out)
{
    if (generated->base.dtype == DTYPE_INT32)
        FILL(int32_t, index)
    else
        FILL(int64_t, index)
}

static void random_integers(const Generated *generated, uint64_t first, int count, void *out)
{
    uint64_t key = generated->key;
    int size = dtype_size(generated->wanted);
    int shift = generated->wanted == DTYPE_BOOL ? 63 : 0;
    if (size == 1)
        FILL(uint8_t, random_bits(key, index) >> shift)
    else if (size == 2)
        FILL(uint16_t, random_bits(key, index))
    else if (size == 4)
        FILL(uint32_t, random_bits(key, index))
    else
        FILL(uint64_t, random_bits(key, index))
}

/* No more digits than the type holds, or rounding could give 1. */
static void random_fractions(const Generated *generated, uint64_t first, int count, void *out)
{
    uint64_t key = generated->key;
    int digits = generated->wanted == DTYPE_FLOAT16 ? 11 : 24;
    if (generated->wanted == DTYPE_FLOAT64)
        FILL(double, fraction(random_bits(key, index), 53))
    else
        FILL(float, fraction(random_bits(key, index), digits))
}

/* The Box-Muller transform. cos branches on its angle, and is far faster on angles in order, so
 * they are sorted by counting. Other work shares the loops that call log and cos, since the
 * processor can overlap it with them. */
static void normal(const Generated *generated, uint64_t first, int count, void *out)
{
    enum { SECTOR_BITS = 8, SECTORS = 1 << SECTOR_BITS };
    uint64_t key = generated->key;
    double *value = out;
    double angle[BLOCK];
    double sorted[BLOCK];
    uint8_t sector[BLOCK];
    int place[BLOCK];
    int start[SECTORS + 1] = {0};
    for (int i = 0; i < count; i++) {
        uint64_t index = first + (uint64_t)i;
        uint64_t turn = random_bits(key, 2 * index + 1);
        value[i] = 1 - fraction(random_bits(key, 2 * index), 53);
        angle[i] = 2 * M_PI * fraction(turn, 53);
        sector[i] = (uint8_t)(turn >> (64 - SECTOR_BITS));
        place[i] = start[sector[i] + 1]++;
    }
    for (int i = 0; i < SECTORS; i++)
        start[i + 1] += start[i];
    for (int i = 0; i < count; i++)
        place[i] += start[sector[i]];
    for (int i = 0; i < count; i++) {
        sorted[place[i]] = angle[i];
        value[i] = log(value[i]);
    }
    for (int i = 0; i < count; i++) {
        value[i] = sqrt(-2 * value[i]);
        sorted[i] = cos(sorted[i]);
    }
    for (int i = 0; i < count; i++)
        value[i] *= sorted[place[i]];
}

/* The two below are off by less than 1e-13, and vectorise. For a number from 2^-53 to 1: */
static double rough_log(double number)
{
    const uint64_t root_half = UINT64_C(0x3fe6a09e667f3bcd);
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    uint64_t halvings = (root_half + (UINT64_C(1) << 52) - 1 - bits) >> 52;
    bits += halvings << 52;
    memcpy(&number, &bits, sizeof bits);
    double s = (number - 1) / (number + 1);
    double series = 0;
    for (int n = 15; n > 0; n -= 2)
        series = series * (s * s) + 2.0 / n;
    return series * s - (int32_t)halvings * M_LN2;
}

/* Of an angle from 0 to 1 turn. */
static double rough_cos(double turns)
{
    double x = 2 * M_PI * (fabs(turns - 0.5) - 0.25);
    double series = 1;
    for (int n = 17; n > 1; n -= 2)
        series = 1 - series * (x * x * (1.0 / (n * (n - 1))));
    return series * x;
}

/* What `normal` gives, rounded to float32. Rough functions nearly always settle that. */
static void single_normal(const Generated *generated, uint64_t first, int count, void *out)
{
    float *value = out;
    double level[BLOCK];
    double turns[BLOCK];
    float above[BLOCK];
    for (int i = 0; i < count; i++) {
        uint64_t index = first + (uint64_t)i;
        level[i] = 1 - fraction(random_bits(generated->key, 2 * index), 53);
        turns[i] = fraction(random_bits(generated->key, 2 * index + 1), 53);
    }
    for (int i = 0; i < count; i++) {
        double radius = sqrt(-2 * rough_log(level[i]));
        double cosine = rough_cos(turns[i]);
        value[i] = (float)(radius * (cosine - ROUGH_MARGIN));
        above[i] = (float)(radius * (cosine + ROUGH_MARGIN));
    }
    for (int i = 0; i < count; i++)
        if (value[i] != above[i] || value[i] == 0)
            value[i] = (float)(sqrt(-2 * log(level[i])) * cos(2 * M_PI * turns[i]));
}

static bool generated_read(Source *source, Box *box, void *data, Error *error)
{
    (void)error;
    const Generated *generated = (const Generated *)source;
    int64_t size = dtype_size(source->dtype);
    Runs runs = box_runs(box, &source->shape);
    for (int64_t run = 0; run < runs.count; run++) {
        int64_t first = runs_offset(&runs, run);
        for (int64_t at = 0; at < runs.length; at += BLOCK)
            generated->formula(generated, (uint64_t)(first + at),
                               (int)min64(BLOCK, runs.length - at),
                               (char *)data + (run * runs.length + at) * size);
    }
    return true;
}

static void generated_close(Source *source)
{
    free(source);
}

Source *generated_open(const char *kind, const Shape *shape, DType wanted, uint64_t seed,
                       Error *error)
{
    static const SourceOps OPS = {.read = generated_read, .close = generated_close};
    const struct {
        const char *name;
        Formula *formula;
        DType dtype;
        bool is_random;
    } kinds[] = {
        {"zeros", zeros, DTYPE_UINT8, false},
        {"ones", ones, DTYPE_UINT8, false},
        {"ramp", ramp, shape_elements(shape) <= INT32_MAX ? DTYPE_INT32 : DTYPE_INT64, false},
        {"uniform", dtype_is_float(wanted) ? random_fractions : random_integers,
         wanted == DTYPE_FLOAT16 ? DTYPE_FLOAT32 : wanted, true},
        {"normal", wanted == DTYPE_FLOAT32 ? single_normal : normal,
         wanted == DTYPE_FLOAT32 ? wanted : DTYPE_FLOAT64, true},
    };
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        if (strcasecmp(kind, kinds[i].name) != 0)
            continue;
        if (kinds[i].is_random && dtype_is_complex(wanted)) {
            error_set(error, ERROR_USAGE, "%s numbers are real; generate %s and convert them", kind,
                      dtype_name(dtype_part(wanted)));
            return NULL;
        }
        Generated *generated = allocate(sizeof *generated, error);
        if (!generated)
            return NULL;
        *generated = (Generated){
            .base = {.ops = &OPS, .label = kind, .dtype = kinds[i].dtype, .shape = *shape},
            .formula = kinds[i].formula,
            .key = random_bits(seed, 0),
            .wanted = wanted,
        };
        return &generated->base;
    }
    error_set(error, ERROR_USAGE,
              "cannot generate '%s'; choose zeros, ones, ramp, uniform or normal", kind);
    return NULL;
}
