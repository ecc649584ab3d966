/* Plain loops over the table of instructions, for the compiler to vectorise. The including file
 * defines LOOPS_NAME, LOOPS_UNIT (the first three fields of Loops) and VECTOR_BYTES. */
#include "kernels/host/exact_block.h"
#include "kernels/host/lane_folds.h"
#include "kernels/host/lanes.h"
#include "kernels/host/loops.h"

/* The types are pasted into declarations, where they cannot be parenthesised. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */

/* Every argument is loaded before the call, so that a choice among them needs no branch. A store
 * of bytes might change a constant, for all the compiler knows, so those are loaded first. */
#define LOOP(function, Result, A, B, C, second, third, ...)                                    \
    static u32 loop_##function(void *out, const void *const *in, int count, u32 overflow)      \
    {                                                                                          \
        Check check = {overflow, 0};                                                           \
        Result *restrict result = out;                                                         \
        const A *a = in[0];                                                                    \
        const B *b = in[second];                                                               \
        const C *c = in[third];                                                                \
        const B constant_b = *b;                                                               \
        const C constant_c = *c;                                                               \
        (void)constant_b, (void)constant_c;                                                    \
        INDEPENDENT for (int i = 0; i < count; i++) result[i] = function(&check, __VA_ARGS__); \
        return worst_fault(&check);                                                            \
    }
#define LOOP1(function, cost, Result, A) LOOP(function, Result, A, A, A, 0, 0, a[i])
#define LOOP2(function, cost, Result, A, B) LOOP(function, Result, A, B, A, 1, 0, a[i], b[i])
#define LOOP3(function, cost, Result, A, B, C) \
    LOOP(function, Result, A, B, C, 1, 2, a[i], b[i], c[i])
#define LOOP_C1(function, cost, Result, A, B, C) \
    LOOP(function, Result, A, B, C, 1, 2, a[i], b[i], constant_c)
#define LOOP_C2(function, cost, Result, A, B, C) \
    LOOP(function, Result, A, B, C, 1, 2, a[i], constant_b, constant_c)
#define HOPEFUL_LOOP(function, cost, Result, A, B, C)                                        \
    LOOP_C2(function, cost, Result, A, B, C)                                                 \
    static u32 hopeful_##function(void *out, const void *const *in, int count, u32 overflow) \
    {                                                                                        \
        Result *restrict result = out;                                                       \
        const A *a = in[0];                                                                  \
        B b = *(const B *)in[1];                                                             \
        C c = *(const C *)in[2];                                                             \
        u64 misses = 0;                                                                      \
        INDEPENDENT for (int i = 0; i < count; i++) result[i] =                              \
            quick_##function(&misses, a[i], b, c);                                           \
        return misses ? loop_##function(out, in, count, overflow) : FAULT_NONE;              \
    }
#define LIBRARY_LOOP1(function, F) LOOP1(function, 0, F, F)
#define LIBRARY_LOOP2(function, F) LOOP2(function, 0, F, F, F)
#define LIBRARY_LOOP(F, name, arguments, ...) LIBRARY_LOOP##arguments(name##_##F, F)

#define FOLD_LOOPS(name, cost, Value, Word, words)                                                 \
    FUNCTION void add_one_##name(Word *state, int64_t plane, Value a, Value b)                     \
    {                                                                                              \
        Word s[words];                                                                             \
        for (int w = 0; w < words; w++)                                                            \
            s[w] = state[w * plane];                                                               \
        name##_add(s, a, b);                                                                       \
        for (int w = 0; w < words; w++)                                                            \
            state[w * plane] = s[w];                                                               \
    }                                                                                              \
    static void add_##name(States states, const void *in_a, const void *in_b, int width, int rows) \
    {                                                                                              \
        Word *first = states.first;                                                                \
        const Value *a = in_a;                                                                     \
        const Value *b = in_b;                                                                     \
        for (int row = 0; row < rows; row++, a += width, b += width) {                             \
            INDEPENDENT for (int i = 0; i < width; i++)                                            \
                add_one_##name(first + i, states.plane, a[i], b[i]);                               \
        }                                                                                          \
    }                                                                                              \
    static void merge_##name(States states, States others, int64_t count)                          \
    {                                                                                              \
        Word *first = states.first;                                                                \
        const Word *other = others.first;                                                          \
        INDEPENDENT for (int64_t i = 0; i < count; i++)                                            \
        {                                                                                          \
            Word s[words];                                                                         \
            Word t[words];                                                                         \
            for (int w = 0; w < words; w++) {                                                      \
                s[w] = first[w * states.plane + i];                                                \
                t[w] = other[w * others.plane + i];                                                \
            }                                                                                      \
            name##_merge(s, t);                                                                    \
            for (int w = 0; w < words; w++)                                                        \
                first[w * states.plane + i] = s[w];                                                \
        }                                                                                          \
    }

/* The lanes of a one-word fold stay in registers, so add_run takes its runs singly. Other folds
 * have long chains of steps, so add_few_runs lets several runs take turns. It then lays their lanes
 * side by side, so that their ends and the merging take whole vectors too. The bits are the same.
 */
#define RUNS_LOOP(name, cost, Value, Word, words)                                               \
    static void add_few_runs_##name(States states, const Value *a, const Value *b, int length,  \
                                    int runs)                                                   \
    {                                                                                           \
        enum { MOST = RUN_LANES * RUNS_AT_ONCE };                                               \
        Word lane[(words)*MOST];                                                                \
        Word across[(words)*MOST];                                                              \
        int plane = RUN_LANES * runs;                                                           \
        int whole = length - length % RUN_LANES;                                                \
        memset(lane, 0, (size_t)plane *(words) * sizeof *lane);                                 \
        for (int row = 0; row < whole; row += RUN_LANES) {                                      \
            for (int run = 0, at = row; run < runs; run++, at += length) {                      \
                INDEPENDENT ROLLED for (int i = 0; i < RUN_LANES; i++)                          \
                    add_one_##name(lane + run * RUN_LANES + i, plane, a[at + i], b[at + i]);    \
            }                                                                                   \
        }                                                                                       \
        for (int w = 0; w < words; w++)                                                         \
            for (int run = 0; run < runs; run++)                                                \
                for (int i = 0; i < RUN_LANES; i++)                                             \
                    across[w * plane + i * runs + run] = lane[w * plane + run * RUN_LANES + i]; \
        Value rest[2][MOST];                                                                    \
        for (int i = 0; i < length - whole; i++) {                                              \
            for (int run = 0; run < runs; run++) {                                              \
                rest[0][i * runs + run] = a[run * length + whole + i];                          \
                rest[1][i * runs + run] = b[run * length + whole + i];                          \
            }                                                                                   \
        }                                                                                       \
        States lanes = {across, plane};                                                         \
        add_##name(lanes, rest[0], rest[1], (length - whole) * runs, 1);                        \
        for (int half = RUN_LANES / 2; half > 0; half /= 2)                                     \
            merge_##name(lanes, (States){across + half * runs, plane}, half *runs);             \
        merge_##name(states, lanes, runs);                                                      \
    }                                                                                           \
    __attribute__((flatten)) static void add_run_##name(States state, const Value *a,           \
                                                        const Value *b, int length)             \
    {                                                                                           \
        Word lane[(words)*RUN_LANES] = {0};                                                     \
        States lanes = {lane, RUN_LANES};                                                       \
        int rest = length % RUN_LANES;                                                          \
        add_##name(lanes, a, b, RUN_LANES, length / RUN_LANES);                                 \
        add_##name(lanes, a + length - rest, b + length - rest, rest, 1);                       \
        for (int half = RUN_LANES / 2; half > 0; half /= 2)                                     \
            merge_##name(lanes, (States){lane + half, RUN_LANES}, half);                        \
        merge_##name(state, lanes, 1);                                                          \
    }                                                                                           \
    static void add_runs_##name(States states, const void *in_a, const void *in_b, int length,  \
                                int runs)                                                       \
    {                                                                                           \
        const int step = (words) == 1 ? 1 : RUNS_AT_ONCE;                                       \
        for (int run = 0; run < runs; run += step) {                                            \
            States own = {(Word *)states.first + run, states.plane};                            \
            const Value *a = (const Value *)in_a + (int64_t)run * length;                       \
            const Value *b = (const Value *)in_b + (int64_t)run * length;                       \
            if (step == 1)                                                                      \
                add_run_##name(own, a, b, length);                                              \
            else                                                                                \
                add_few_runs_##name(own, a, b, length, runs - run < step ? runs - run : step);  \
        }                                                                                       \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#ifdef __clang__
#define INDEPENDENT
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

/* A short loop that is unrolled first is no longer vectorised. */
#define ROLLED _Pragma("GCC unroll 1")

enum { RUNS_AT_ONCE = 16 };

INSTRUCTIONS(LOOP1, LOOP2, LOOP3)
LIBRARY_FUNCTIONS(LIBRARY_LOOP, f32)
LIBRARY_FUNCTIONS(LIBRARY_LOOP, f64)
LANE_INSTRUCTIONS(LOOP1, LOOP2, LOOP3, LOOP_C1, LOOP_C2)
HOPEFUL_INSTRUCTIONS(HOPEFUL_LOOP)
FOLDS(FOLD_LOOPS)
FOLDS(RUNS_LOOP)

/* Vectors of float32 and of float64 travel in the same registers. */
typedef f32 Vector __attribute__((vector_size(VECTOR_BYTES)));

static inline void call_once(VectorFunction *function, char *out, const char *a, const char *b,
                             size_t bytes)
{
    Vector x = {0};
    Vector y = {0};
    memcpy(&x, a, bytes);
    if (b)
        memcpy(&y, b, bytes);
    x = b ? ((Vector(*)(Vector, Vector))function)(x, y) : ((Vector(*)(Vector))function)(x);
    memcpy(out, &x, bytes);
}

static void call(VectorFunction *function, void *out, const void *a, const void *b, int bytes)
{
    int at = 0;
    for (; at + VECTOR_BYTES <= bytes; at += VECTOR_BYTES)
        call_once(function, (char *)out + at, (const char *)a + at, b ? (const char *)b + at : NULL,
                  VECTOR_BYTES);
    if (at < bytes)
        call_once(function, (char *)out + at, (const char *)a + at, b ? (const char *)b + at : NULL,
                  (size_t)(bytes - at));
}

/* Compilers do not vectorise a loop that goes backward through pairs. */
#define LIST(...) __VA_ARGS__
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define MIRROR_LOOP(F, signs, reversed, swapped)                                         \
    static void mirror_##F(void *out, const void *in, const void *twiddles, int count,   \
                           double scale)                                                 \
    {                                                                                    \
        typedef F Parts __attribute__((vector_size(32), aligned(sizeof(F)), may_alias)); \
        const int width = sizeof(Parts) / sizeof(F);                                     \
        const F *from = in;                                                              \
        const F *real = twiddles;                                                        \
        const F *imaginary = real + 2 * (int64_t)count;                                  \
        for (int64_t at = 0; at < 2 * (int64_t)count; at += width) {                     \
            Parts a = *(const Parts *)(from + at);                                       \
            Parts v = *(const Parts *)(from + 2 * (int64_t)count + 2 - width - at);      \
            Parts b = (Parts){LIST reversed} * (Parts){LIST signs};                      \
            v = a - b;                                                                   \
            Parts turned = *(const Parts *)(real + at) * v +                             \
                           *(const Parts *)(imaginary + at) * (Parts){LIST swapped};     \
            *(Parts *)((F *)out + at) = (a + b + turned) * (F)scale;                     \
        }                                                                                \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
MIRROR_LOOP(f32, (1, -1, 1, -1, 1, -1, 1, -1), (v[6], v[7], v[4], v[5], v[2], v[3], v[0], v[1]),
            (v[1], v[0], v[3], v[2], v[5], v[4], v[7], v[6]))
MIRROR_LOOP(f64, (1, -1, 1, -1), (v[2], v[3], v[0], v[1]), (v[1], v[0], v[3], v[2]))

#define LOOP_ROW(function, ...) [OP_##function] = loop_##function,
#define HOPEFUL_ROW(function, ...) [OP_##function] = hopeful_##function,
#define LIBRARY_LOOP_ROW(F, name, ...) [OP_##name##_##F] = loop_##name##_##F,
#define ADD_ROW(name, ...) [FOLD_##name] = add_##name,
#define RUNS_ROW(name, ...) [FOLD_##name] = add_runs_##name,
#define MERGE_ROW(name, ...) [FOLD_##name] = merge_##name,

/* clang-format off */
const Loops LOOPS_NAME = {
    LOOPS_UNIT,
    {
        INSTRUCTIONS(LOOP_ROW, LOOP_ROW, LOOP_ROW)
        LIBRARY_FUNCTIONS(LIBRARY_LOOP_ROW, f32)
        LIBRARY_FUNCTIONS(LIBRARY_LOOP_ROW, f64)
        LANE_INSTRUCTIONS(LOOP_ROW, LOOP_ROW, LOOP_ROW, LOOP_ROW, LOOP_ROW)
        HOPEFUL_INSTRUCTIONS(HOPEFUL_ROW)
    },
    {FOLDS(ADD_ROW)},
    {FOLDS(RUNS_ROW)},
    {FOLDS(MERGE_ROW)},
    {LANE_FOLD_ROWS},
    {NULL, sum_columns_u64, max_columns_u64},
    sum_exactly,
    call,
    {mirror_f32, mirror_f64},
};
/* clang-format on */
