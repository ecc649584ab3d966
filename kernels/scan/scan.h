/* A routine that gives the running sums along each line of a block; see cl/running_sums.cl. */
#ifndef KERNELS_SCAN_SCAN_H
#define KERNELS_SCAN_SCAN_H

#include "kernels/expression.h"
#include "kernels/lines.h"
#include "kernels/routine.h"

/* The arrays of a launch. The last is left out if the block holds whole lines. */
enum { SCAN_OUTPUT, SCAN_WORKSPACE, SCAN_INPUT, SCAN_CARRY };

enum { SCAN_SEGMENT = 256 };

typedef enum {
    SCAN_SHORT,
    SCAN_SIGNED,
    SCAN_UNSIGNED,
    SCAN_SINGLE,
    SCAN_DOUBLE,
    SCAN_KINDS
} ScanKind;

typedef struct {
    Routine base;
    ScanKind kind;
    int axis;
    bool has_segments;
    DType input;
    DType output;        /* has the size of what it gives */
    DType dtype;         /* of the results, as NumPy has it */
    int bits;            /* as in Value */
    int64_t carry_bytes; /* for each line */
} Scanner;

/* For an array of that shape, whose elements have the type `dtype`, and fit `held`. Integers are at
 * most `bound` in magnitude. `wanted` is --dtype, or DTYPE_NONE. */
void scanner_init(Scanner *scanner, const Shape *shape, int axis, DType dtype, DType held,
                  double bound, DType wanted);

/* What the routine gives, as a program's input. */
Value scanner_result(const Routine *routine, Expression *expression, int tag);

int64_t scanner_workspace(const Routine *routine, const Shape *output, const Shape *input,
                          bool on_device);

/* For the two halves. The parts of complex numbers are lines of their own. */
AxisLines scanner_lines(const Scanner *scanner, const Shape *block);
bool scan_build(const Routine *routine, DeviceRoutine *device, Error *error);
bool scan_queue(const Routine *routine, const DeviceCall *call, Error *error);
bool scan_trial(const Routine *routine, RoutineTrial *trial);

#endif
