#include "formats/internal/generated.h"

#include "core/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct Generated Generated;

/* The bits of element `index`; narrow types keep the low ones. */
typedef uint64_t Formula(const Generated *generated, uint64_t index);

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

static uint64_t float64_bits(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static uint64_t zero(const Generated *generated, uint64_t index)
{
    (void)generated, (void)index;
    return 0;
}

static uint64_t one(const Generated *generated, uint64_t index)
{
    (void)generated, (void)index;
    return 1;
}

static uint64_t ramp(const Generated *generated, uint64_t index)
{
    (void)generated;
    return index;
}

static uint64_t uniform(const Generated *generated, uint64_t index)
{
    uint64_t bits = random_bits(generated->key, index);
    switch (generated->wanted) {
    case DTYPE_BOOL:
        return bits >> 63;
    /* No more digits than the type holds, or rounding could give 1. */
    case DTYPE_FLOAT16:
        return float64_bits(fraction(bits, 11));
    case DTYPE_FLOAT32:
        return float64_bits(fraction(bits, 24));
    case DTYPE_FLOAT64:
        return float64_bits(fraction(bits, 53));
    default:
        return bits;
    }
}

/* The Box-Muller transform. */
static uint64_t normal(const Generated *generated, uint64_t index)
{
    double radius = sqrt(-2 * log(1 - fraction(random_bits(generated->key, 2 * index), 53)));
    double turn = fraction(random_bits(generated->key, 2 * index + 1), 53);
    return float64_bits(radius * cos(2 * M_PI * turn));
}

static bool generated_read(Source *source, Box *box, void *data, Error *error)
{
    (void)error;
    const Generated *generated = (const Generated *)source;
    size_t size = (size_t)dtype_size(source->dtype);
    Runs runs = box_runs(box, &source->shape);
    char *next = data;
    for (int64_t run = 0; run < runs.count; run++) {
        int64_t first = runs_offset(&runs, run);
        for (int64_t i = 0; i < runs.length; i++, next += size) {
            uint64_t bits = generated->formula(generated, (uint64_t)(first + i));
            if (size == sizeof bits)
                memcpy(next, &bits, sizeof bits);
            else
                memcpy(next, &bits, size);
        }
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
        {"zeros", zero, DTYPE_INT64, false},
        {"ones", one, DTYPE_INT64, false},
        {"ramp", ramp, DTYPE_INT64, false},
        {"uniform", uniform, dtype_is_float(wanted) ? DTYPE_FLOAT64 : wanted, true},
        {"normal", normal, DTYPE_FLOAT64, true},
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
