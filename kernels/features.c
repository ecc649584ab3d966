#include "kernels/features.h"

#include "kernels/program.h"

#define SUBNORMALS "float32 subnormals"
#define ROUNDING "correctly rounded float32 division and square roots"

void features_add(Features *features, Features more)
{
    features->float64 |= more.float64;
    features->float32_subnormals |= more.float32_subnormals;
    features->float32_exact_rounding |= more.float32_exact_rounding;
}

const char *features_lacking(Features offer, Features needs)
{
    static const char *const WORDS[] = {NULL,
                                        "float64",
                                        SUBNORMALS,
                                        "float64 and " SUBNORMALS,
                                        ROUNDING,
                                        "float64 and " ROUNDING,
                                        SUBNORMALS " and " ROUNDING,
                                        "float64, " SUBNORMALS ", and " ROUNDING};
    return WORDS[(needs.float64 > offer.float64) +
                 2 * (needs.float32_subnormals > offer.float32_subnormals) +
                 4 * (needs.float32_exact_rounding > offer.float32_exact_rounding)];
}

/* Those of cl/soft_instructions.cl: enough for the means and roots of float32 and integer data. */
static bool has_soft_float64(Opcode op)
{
    static const bool IS_SOFT[OP_COUNT] = {
        [OP_f32_to_f64] = true,   [OP_f64_to_f32] = true,  [OP_i64_to_f64] = true,
        [OP_short_to_f64] = true, [OP_add_f64] = true,     [OP_subtract_f64] = true,
        [OP_multiply_f64] = true, [OP_divide_f64] = true,  [OP_sqrt_f64] = true,
        [OP_negative_f64] = true, [OP_abs_f64] = true,     [OP_minimum_f64] = true,
        [OP_maximum_f64] = true,  [OP_less_f64] = true,    [OP_less_equal_f64] = true,
        [OP_equal_f64] = true,    [OP_nonzero_f64] = true, [OP_isnan_f64] = true,
        [OP_select_f64] = true};
    return IS_SOFT[op];
}

static Features instruction_needs(Opcode op)
{
    const Instruction *instruction = instruction_of(op);
    bool has_float64 = instruction->result == KIND_f64;
    for (int i = 0; i < instruction->arguments; i++)
        has_float64 |= instruction->argument[i] == KIND_f64;
    return (Features){
        .float64 = has_float64 && !has_soft_float64(op),
        .float32_subnormals = op == OP_pow_f32 || op == OP_atan2_f32 || op == OP_hypot_f32 ||
                              op == OP_remainder_f32 || op == OP_floor_divide_f32,
        .float32_exact_rounding = op == OP_floor_divide_f32,
    };
}

void program_add_needs(const Program *program, Features *features)
{
    for (int i = 0; i < program->nodes; i++)
        features_add(features, instruction_needs(program->node[i].op));
    for (const Output *own = program->output; own < program->output + program->outputs; own++)
        features->float64 |=
            own->word == KIND_f64 && own->fold != FOLD_NONE && own->fold != FOLD_sum_f32;
}
