#include "kernels/host/real_rows.h"

#include <stdlib.h>

/* The loops take four pairs at a time, and FFTW has straight code for shorter rows. */
enum { PAIRS_AT_ONCE = 4, FEWEST_ROW_PAIRS = 128 };

static int count_pairs(const Transform *transform)
{
    return (int)(transform->length[transform->rank - 1] / 2);
}

bool real_rows_suit(const Transform *transform)
{
    int64_t length = transform->length[transform->rank - 1];
    return transform->kind != TRANSFORM_COMPLEX && length % 2 == 0 &&
           length / 2 % PAIRS_AT_ONCE == 0 && length / 2 >= FEWEST_ROW_PAIRS &&
           length / 2 <= MOST_ROW_PAIRS;
}

static double get(const Transform *transform, const void *parts, int at)
{
    return transform->precision == DTYPE_FLOAT32 ? (double)((const f32 *)parts)[at]
                                                 : ((const f64 *)parts)[at];
}

static void set(const Transform *transform, void *parts, int number, double real, double imaginary)
{
    char *place = (char *)parts + transform_complex_bytes(transform, number);
    if (transform->precision == DTYPE_FLOAT32)
        memcpy(place, (f32[]){(f32)real, (f32)imaginary}, 2 * sizeof(f32));
    else
        memcpy(place, (f64[]){real, imaginary}, 2 * sizeof(f64));
}

RealRows real_rows_prepare(const Transform *transform)
{
    int pairs = count_pairs(transform);
    void *table = malloc((size_t)transform_complex_bytes(transform, 2 * (int64_t)pairs));
    /* Factor k is -i exp(-i pi k / pairs), or going back its conjugate. */
    for (int k = 0; table && k < pairs; k++) {
        double real = -sin(M_PI * (2 * k < pairs ? k : pairs - k) / pairs);
        double imaginary = sin(M_PI * (k - pairs / 2.0) / pairs);
        imaginary = transform->kind == TRANSFORM_HALF_TO_REAL ? -imaginary : imaginary;
        set(transform, table, k, real, real);
        set(transform, table, pairs + k, -imaginary, imaginary);
    }
    return (RealRows){loops_for_this_machine(), table};
}

void real_rows_step(const Transform *transform, const RealRows *rows, void *from, void *to)
{
    int pairs = count_pairs(transform);
    bool forward = transform->kind == TRANSFORM_REAL_TO_HALF;
    double a = get(transform, from, 0);
    double b = get(transform, from, forward ? 1 : 2 * pairs);
    if (forward)
        set(transform, from, pairs, a, b);
    rows->loops->mirror[transform->precision == DTYPE_FLOAT64](to, from, rows->twiddles, pairs,
                                                               forward ? 0.5 : 1);
    /* The first and last frequencies are real. */
    set(transform, to, 0, a + b, forward ? 0 : a - b);
    if (forward)
        set(transform, to, pairs, a - b, 0);
}
