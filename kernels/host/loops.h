/* The host's inner loops, built once for each kind of vector unit and picked at run time. */
#ifndef KERNELS_HOST_LOOPS_H
#define KERNELS_HOST_LOOPS_H

#include "kernels/arithmetic.h"
#include "kernels/instructions.h"

/* The most elements that the loops take at once, the folds apart. */
enum { MAX_BLOCK = 1024 };

/* The most bytes in the block of a program whose nodes are all narrow. It may have more elements.
 */
enum { MAX_LANE_BLOCK = 4096 };

/* Applies one instruction to `count` elements, and returns the highest fault. */
typedef u32 Loop(void *out, const void *const *in, int count, u32 overflow);

/* States of one fold: word w of state i is element w * plane + i. */
typedef struct {
    void *first;
    int64_t plane;
} States;

/* Adds `rows` rows of `width` values, each column to its own state. */
typedef void AddLoop(States states, const void *a, const void *b, int width, int rows);

/* A short run of values that belong to one state is dealt out over so many others. */
enum { RUN_LANES = 8 };

typedef struct {
    Kind kind;
    const void *values; /* NULL for a factor of 1 */
} Block;

typedef enum { NARROW_NONE, NARROW_SUM, NARROW_MAX, NARROW_ARGMAX, NARROW_METHODS } NarrowMethod;

/* Takes `rows` rows of `width` values into as many lanes. */
typedef void ColumnLoop(void *lanes, const void *values, int width, int first_row, int rows,
                        u64 flip);

/* The folds of one kind of narrow values. Each value counts as unsigned, with the bits of `flip`
 * flipped. A run has up to MAX_LANE_BLOCK. */
typedef struct {
    Wide (*sum_run)(const void *values, int count, u64 flip);
    u64 (*max_run)(const void *values, int count, u64 flip);
    int (*find)(const void *values, int count, u64 wanted); /* returns `count` if it is not there */
    /* Not for u64. The lanes of a sum are twice as wide, and gain `flip` less for each value. So
     * are those of NARROW_ARGMAX, whose lower half is the complement of the row. */
    ColumnLoop *columns[NARROW_METHODS];
} LaneFolds;

/* A function of one or two vectors, whose true type only the loops know. */
typedef void VectorFunction(void);

typedef struct {
    const char *name;
    int vector_bytes;         /* 0 if `call` must not be used */
    const char *sleef_suffix; /* of that library's functions for this unit */
    Loop *instruction[OP_COUNT];
    AddLoop *add[FOLD_KINDS];
    /* Adds `runs` runs of `length` values, each to its own state. */
    void (*add_runs[FOLD_KINDS])(States states, const void *a, const void *b, int length, int runs);
    void (*merge[FOLD_KINDS])(States states, States others, int64_t count);
    LaneFolds in_lanes[KIND_u64 + 1];
    /* No lanes are wider than u64, so columns of those go straight into the states of FOLD_sum_wide
     * or FOLD_max_pair. `b` points at the flip. */
    AddLoop *add_u64[NARROW_MAX + 1];
    /* Adds the true products to a partial sum whose first limb counts 2^unit_exponent. */
    void (*sum_exactly)(i64 *sum, int unit_exponent, Block a, Block b, int count);
    /* `b` is NULL for a function of one vector. */
    void (*call)(VectorFunction *function, void *out, const void *a, const void *b, int bytes);
    /* For complex64, then complex128: out[k] = scale * (a + b + t[k] * (a - b)), where a is in[k]
     * and b the conjugate of in[count - k]. `twiddles` has each real part of t twice, and then each
     * imaginary part negated and as it is. `count` is a multiple of 4. */
    void (*mirror[2])(void *out, const void *in, const void *twiddles, int count, double scale);
} Loops;

/* Those for another processor are all zeros. */
extern const Loops PORTABLE_LOOPS, AVX2_LOOPS, AVX512_LOOPS;

/* The widest that this processor runs and GPUPROC_SIMD allows. */
const Loops *loops_for_this_machine(void);

#endif
