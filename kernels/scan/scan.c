#include "kernels/scan/scan.h"

#include "core/sizes.h"
#include "kernels/host/vector_unit.h"
#include "kernels/scan/loops.h"

#include <stdio.h>

/* So many interleaved lines give a device enough to do without segments. */
enum { MANY_LINES = 1024 };

static int64_t sum_bytes(ScanKind kind)
{
    return kind == SCAN_SHORT || kind == SCAN_SINGLE ? sizeof(i64) : sizeof(Wide);
}

AxisLines scanner_lines(const Scanner *scanner, const Shape *block)
{
    AxisLines lines = lines_along(block, scanner->axis);
    lines.inner *= dtype_is_complex(scanner->input) ? 2 : 1;
    return lines;
}

static void run(const Routine *routine, const RoutineLaunch *launch, void *const *data)
{
    static const ScanLoops *const LOOPS[VECTOR_UNITS] = {&SCAN_PORTABLE_LOOPS, &SCAN_AVX2_LOOPS,
                                                         &SCAN_AVX512_LOOPS};
    const Scanner *self = (const Scanner *)routine;
    const Box *box = &launch->array[SCAN_INPUT].box;
    /* Integers have the same sums in any order. */
    ScanBlock block = {scanner_lines(self, &box->size),
                       box->start[self->axis],
                       self->has_segments && self->kind >= SCAN_SINGLE,
                       data[SCAN_OUTPUT],
                       data[SCAN_INPUT],
                       launch->arrays > SCAN_CARRY ? data[SCAN_CARRY] : NULL};
    LOOPS[vector_unit()]->scan[self->kind](&block);
}

static void choose_integers(Scanner *self, int64_t length, DType held, double bound)
{
    self->bits = (int)(ceil(log2(bound)) + ceil(log2((double)max64(length, 1))));
    self->kind = self->bits <= I64_BITS ? SCAN_SHORT
                 : held == DTYPE_UINT64 ? SCAN_UNSIGNED
                                        : SCAN_SIGNED;
    self->input = dtype_kind(held) == 'i' ? DTYPE_INT64 : DTYPE_UINT64;
    self->output = self->kind == SCAN_SHORT ? DTYPE_INT64 : DTYPE_COMPLEX128;
}

static void choose_floats(Scanner *self, DType wanted)
{
    bool is_complex = dtype_is_complex(self->dtype);
    DType part = dtype_part(wanted) == DTYPE_FLOAT64 ? DTYPE_FLOAT64 : dtype_part(self->dtype);
    self->kind = part == DTYPE_FLOAT32 ? SCAN_SINGLE : SCAN_DOUBLE;
    self->input = self->dtype = is_complex ? dtype_with_parts(part) : part;
    self->output = is_complex ? DTYPE_COMPLEX128 : DTYPE_FLOAT64;
    self->base.needs = (Features){.float64 = true, .float32_subnormals = part == DTYPE_FLOAT32};
}

void scanner_init(Scanner *scanner, const Shape *shape, int axis, DType dtype, DType held,
                  double bound, DType wanted)
{
    static const RoutineOps OPS = {run, scan_build, scan_queue, scan_trial, scanner_workspace};
    *scanner = (Scanner){{.ops = &OPS}, .axis = axis, .dtype = product_sum_dtype(dtype, dtype)};
    if (dtype_is_float(dtype_part(dtype)))
        choose_floats(scanner, wanted);
    else
        choose_integers(scanner, shape->dim[axis], held, bound);
    AxisLines lines = scanner_lines(scanner, shape);
    scanner->has_segments = lines.length > SCAN_SEGMENT && lines.inner < MANY_LINES;
    scanner->base.variant = scanner->has_segments;
    scanner->carry_bytes = sum_bytes(scanner->kind) * (scanner->has_segments ? 2 : 1) *
                           (dtype_is_complex(dtype) ? 2 : 1);
    snprintf(scanner->base.notes, sizeof scanner->base.notes, "running sums along axis %d", axis);
}

Value scanner_result(const Routine *routine, Expression *expression, int tag)
{
    const Scanner *self = (const Scanner *)routine;
    if (self->kind >= SCAN_SINGLE)
        return expression_convert(
            expression, expression_input(expression, self->output, false, tag), self->dtype);
    bool is_short = self->kind == SCAN_SHORT;
    return (Value){.dtype = self->dtype,
                   .node = program_input(expression->program, is_short ? KIND_i64 : KIND_Wide, tag),
                   .bits = self->bits,
                   .range = is_short ? RANGE_EXACT : RANGE_TRUE,
                   .is_difference = self->input == DTYPE_INT64};
}

int64_t scanner_workspace(const Routine *routine, const Shape *output, const Shape *input,
                          bool on_device)
{
    (void)output;
    const Scanner *self = (const Scanner *)routine;
    AxisLines lines = scanner_lines(self, input);
    /* Three sums for each segment. The first and the last may be parts. */
    int64_t segments = min64(lines.length, lines.length / SCAN_SEGMENT + 2);
    return on_device && self->has_segments
               ? 3 * lines.outer * segments * lines.inner * sum_bytes(self->kind)
               : 0;
}
