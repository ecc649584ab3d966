#include "kernels/host/vector_math.h"

#include "core/sizes.h"
#include "kernels/program.h"

#include <stdio.h>

const Library *sleef_library(void)
{
    static const Library THIRD = {"SLEEF", "libsleef.so.3", "libsleef3", NULL};
    static const Library FOURTH = {"SLEEF", "libsleef.so.4", "libsleef3", NULL};
    return library_version(&THIRD) ? &THIRD : &FOURTH;
}

VectorFunction *vector_math_find(const Loops *loops, Opcode op)
{
    const Instruction *instruction = instruction_of(op);
    if (!instruction->library_name || !loops->vector_bytes || op == OP_hypot_f32)
        return NULL;
    /* The `finz` forms give an element the same bits whatever its neighbours and the vector unit.
     * After SLEEF 3.9 they take over the plain names. u10 and u05 are error bounds: 1.0 and 0.5
     * ULP. */
    static const char *const PREFIXES[] = {"Sleef_finz", "Sleef"};
    VectorFunction *function = NULL;
    for (int i = 0; !function && i < COUNT_OF(PREFIXES); i++) {
        char name[64];
        snprintf(name, sizeof name, "%s_%s%c%d_%s%s", PREFIXES[i], instruction->library_name,
                 instruction->result == KIND_f32 ? 'f' : 'd',
                 loops->vector_bytes / kind_size(instruction->result),
                 op == OP_hypot_f64 ? "u05" : "u10", loops->sleef_suffix);
        library_bind(sleef_library()->file, (Symbol[]){{name, &function}, {NULL, NULL}});
    }
    return function;
}

/* SLEEF's forms of these overflow on the way, for arguments of this size or more. */
static double first_unsafe(Opcode op)
{
    switch (op) {
    case OP_sinh_f32:
    case OP_cosh_f32:
        return 88;
    case OP_sinh_f64:
    case OP_cosh_f64:
        return 709;
    case OP_asinh_f32:
    case OP_acosh_f32:
    case OP_log1p_f32:
        return 1e18;
    case OP_asinh_f64:
    case OP_acosh_f64:
    case OP_log1p_f64:
        return 1e150;
    default:
        return 0;
    }
}

void vector_math_apply(const Loops *loops, Opcode op, VectorFunction *function, void *out,
                       const void *const *in, int count)
{
    const Instruction *instruction = instruction_of(op);
    int size = kind_size(instruction->result);
    loops->call(function, out, in[0], instruction->arguments == 2 ? in[1] : NULL, count * size);
    double unsafe = first_unsafe(op);
    for (int i = 0; unsafe > 0 && i < count; i++) {
        const void *element = (const char *)in[0] + i * size;
        if (fabs(size == 4 ? (f64) * (const f32 *)element : *(const f64 *)element) >= unsafe)
            loops->instruction[op]((char *)out + i * size, &element, 1, OVERFLOW_WRAP);
    }
}
