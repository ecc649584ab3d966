/* A spanning term needs whole axes of its argument, as a Fourier transform does. Tiles hold those
 * axes whole. A program stores the argument as dense lines, a kernel turns them into
 * other lines, and later programs read those. */
#ifndef PIPELINE_PASS_SPANNING_H
#define PIPELINE_PASS_SPANNING_H

#include "core/script.h"
#include "core/text.h"
#include "kernels/expression.h"
#include "kernels/work.h"

enum { MAX_LINE_AXES = MAX_TRANSFORM_RANK };

typedef struct Spanning Spanning;

/* What an engine does to the lines. */
typedef struct {
    DType input, output;
    double host_seconds; /* for each line, on one core */
    LaunchKind kind;
    Transform transform; /* of LAUNCH_TRANSFORM; the plan fills in the counts of lines */
} LineKernel;

typedef struct {
    /* `wanted` is --dtype. Fails with ERROR_DATA for an argument of the wrong type. */
    bool (*choose_kernel)(const Spanning *self, DType argument, DType wanted, LineKernel *kernel,
                          Error *error);
    /* The term's value, given an element of the kernel's output. */
    Value (*finish)(const Spanning *self, Expression *expression, Value element);
    /* The most that any engine needs to work on one line of any type, beside the line itself. */
    int64_t (*working_bytes)(const Spanning *self);
    /* Adds a call that gives this term of the variable `argument`. */
    void (*write)(const Spanning *self, const char *argument, Text *out);
} SpanningOps;

struct Spanning {
    const SpanningOps *ops;
    int variant; /* the operation's own, as are `length`, `label` and `is_command` */
    int axes;
    int axis[MAX_LINE_AXES]; /* of a line; the last varies fastest */
    int64_t length[MAX_LINE_AXES];
    int64_t taken[MAX_LINE_AXES]; /* the argument is cut to these, or padded with zeros */
    int64_t given[MAX_LINE_AXES];
    const char *label;
    bool is_command;
    int term;
};

bool spanning_equal(const Spanning *a, const Spanning *b);

/* A bit for each axis of a line. */
uint32_t spanning_axes(const Spanning *spanning);

/* The shape of the kernel's input, and of its output, for an argument or a tile of this shape. */
Shape spanning_input(const Spanning *spanning, const Shape *shape);
Shape spanning_output(const Spanning *spanning, const Shape *shape);

/* The strides of either, when its lines lie end to end. */
void spanning_strides(const Spanning *spanning, const Shape *shape, int64_t *stride);

#endif
