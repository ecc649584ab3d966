/* The filters of scipy.ndimage, as a routine on a block and its halo. docs/filters.md explains the
 * methods. */
#ifndef KERNELS_FILTER_FILTER_H
#define KERNELS_FILTER_FILTER_H

#include "core/arena.h"
#include "kernels/routine.h"

/* For the text that devices share. */
typedef int64_t i64;
typedef uint64_t u64;
#define FUNCTION static inline
#define GLOBAL
#include "kernels/cl/filter_layout.cl"

/* In one window. */
#define MOST_FILTER_TAPS (INT64_C(1) << 26)

/* The arrays of a launch, as blocks/kernel.h has them. */
enum { FILTER_OUTPUT, FILTER_WORKSPACE, FILTER_INPUT };

/* The first two are linear. */
typedef enum { FILTER_WEIGH, FILTER_MEAN, FILTER_MINIMUM, FILTER_MAXIMUM, FILTER_RANK } FilterKind;

/* Along one axis, result i is made of `size` elements from first + i * step on. */
typedef struct {
    int64_t size, first, step;
    int64_t extent; /* of the input */
    int64_t mode;   /* EDGE_REFLECT and so on */
} Window;

/* One step of a separable filter, or all of another. The taps are the elements that count. */
typedef struct {
    uint32_t axes; /* a bit for each along which it has the filter's window */
    int64_t taps;
    const uint32_t *position; /* of each in the window, in C order; NULL if they are all of it */
    const double *weight;     /* of each, for FILTER_WEIGH */
} FilterPass;

/* No two passes share an axis, and only a window that some pass has may be longer than 1. */
typedef struct {
    FilterKind kind;
    int64_t rank;    /* among the taps, for FILTER_RANK */
    double constant; /* of EDGE_CONSTANT */
    Shape shape;     /* of the result */
    Window window[MAX_RANK];
    int passes; /* at least one */
    FilterPass pass[MAX_RANK];
} Filter;

/* Whether the pass has few enough axes. Three always are. */
bool filter_pass_fits(const Filter *filter, const FilterPass *pass);

/* The routine for elements of `dtype`, which for a linear filter has parts of float32 or float64.
 * The constant must fit that. It borrows the filter, and lives in the arena. A method that would
 * need more than `room` bytes for its smallest block is not used. */
const Routine *filter_routine(const Filter *filter, DType dtype, int64_t room, Arena *arena,
                              Error *error);

/* As in BlockKernel. */
int64_t filter_workspace(const Routine *routine, const Shape *output, const Shape *input,
                         bool on_device);

/* Blocks are best a multiple of so many results along the axis. */
int64_t filter_granule(const Routine *routine, int axis);

/* For each result, on one core. */
double filter_host_seconds(const Routine *routine);

#endif
