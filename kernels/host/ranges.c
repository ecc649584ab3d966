#include "kernels/host/ranges.h"

#define POWER(bits) ((i128)1 << (bits))

static const Interval UNKNOWN = {-POWER(100), POWER(100)};

static i128 least(i128 a, i128 b)
{
    return a < b ? a : b;
}

static i128 most(i128 a, i128 b)
{
    return a < b ? b : a;
}

static Interval signed_range(int bits)
{
    return (Interval){-POWER(bits - 1), POWER(bits - 1) - 1};
}

static Interval unsigned_range(int bits)
{
    return (Interval){0, POWER(bits) - 1};
}

static bool contains(Interval outer, Interval inner)
{
    return outer.low <= inner.low && inner.high <= outer.high;
}

Interval interval_union(Interval a, Interval b)
{
    return (Interval){least(a.low, b.low), most(a.high, b.high)};
}

bool interval_is_within(Interval range, int bits)
{
    return -POWER(bits) < range.low && range.high < POWER(bits);
}

Kind interval_lanes(Interval range)
{
    for (Kind lanes = KIND_u8; lanes <= KIND_u64; lanes++)
        if (contains((range.low < 0 ? signed_range : unsigned_range)(8 * kind_size(lanes)), range))
            return lanes;
    return NO_LANES;
}

u64 interval_sign(Interval range, Kind lanes)
{
    return (u64)(range.low < 0) << (8 * kind_size(lanes) - 1);
}

Interval interval_product(Interval a, Interval b)
{
    i128 largest;
    if (__builtin_mul_overflow(most(-a.low, a.high), most(-b.low, b.high), &largest))
        return UNKNOWN;
    i128 corner[] = {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
    return (Interval){least(least(corner[0], corner[1]), least(corner[2], corner[3])),
                      most(most(corner[0], corner[1]), most(corner[2], corner[3]))};
}

static Interval bitwise(Interval a, Interval b)
{
    Interval both = interval_union(a, b);
    i128 bound = 1;
    while (bound <= both.high || -bound > both.low)
        bound *= 2;
    return (Interval){both.low < 0 ? -bound : 0, bound - 1};
}

static Interval masked(Interval a, Interval b)
{
    if (a.low < 0 && b.low < 0)
        return bitwise(a, b);
    return (Interval){0, a.low < 0 ? b.high : b.low < 0 ? a.high : least(a.high, b.high)};
}

static Interval towards_zero(Interval a)
{
    return interval_union(a, (Interval){0, 0});
}

static Interval fitted(Interval a, Interval lowest, Interval highest, uint32_t overflow)
{
    if (overflow == OVERFLOW_WRAP)
        return a;
    return (Interval){least(most(a.low, lowest.low), highest.low),
                      most(least(a.high, highest.high), lowest.high)};
}

/* Of an instruction whose arguments are all integers within lanes, a choice apart. */
static Interval integer_range(Opcode op, Interval a, Interval b, Interval c, uint32_t overflow)
{
    switch (op) {
    case OP_i64_to_wide:
    case OP_require_exact:
        return a;
    case OP_add_i64:
    case OP_add_wide:
        return (Interval){a.low + b.low, a.high + b.high};
    case OP_subtract_i64:
    case OP_subtract_wide:
        return (Interval){a.low - b.high, a.high - b.low};
    case OP_multiply_i64:
    case OP_multiply_wide:
        return interval_product(a, b);
    case OP_floor_divide_short:
    case OP_floor_divide_i64:
    case OP_floor_divide_wide:
        return b.low < 0 ? interval_union(a, (Interval){-a.high, -a.low}) : towards_zero(a);
    case OP_remainder_short:
    case OP_remainder_i64:
    case OP_remainder_wide:
        return towards_zero(b);
    case OP_and_i64:
    case OP_and_wide:
        return masked(a, b);
    case OP_or_i64:
    case OP_or_wide:
    case OP_xor_i64:
    case OP_xor_wide:
        return bitwise(a, b);
    case OP_shift_right_i64:
    case OP_shift_right_wide:
        return b.low == b.high && b.low >= 0 && b.low < 64
                   ? (Interval){a.low >> b.low, a.high >> b.low}
                   : towards_zero(a);
    case OP_minimum_i64:
    case OP_minimum_wide:
        return (Interval){least(a.low, b.low), least(a.high, b.high)};
    case OP_maximum_i64:
    case OP_maximum_wide:
        return (Interval){most(a.low, b.low), most(a.high, b.high)};
    case OP_abs_i64:
    case OP_abs_wide:
        return (Interval){0, most(-a.low, a.high)};
    case OP_select_i64:
    case OP_select_wide:
        return interval_union(b, c);
    case OP_fit_i64:
    case OP_fit_wide:
        return fitted(a, b, c, overflow);
    default:
        return UNKNOWN;
    }
}

static Interval constant_range(const ProgramNode *node)
{
    i128 value = node->kind == KIND_i64 ? (i128)(i64)node->constant[0] : (i128)node->constant[0];
    if (node->kind == KIND_Wide)
        value += (i64)node->constant[1] * POWER(64);
    return node->kind <= KIND_Wide ? (Interval){value, value} : UNKNOWN;
}

/* The bounds of fit_short. */
static Interval between(const ProgramNode *lowest, const ProgramNode *highest)
{
    if (lowest->op != OP_CONSTANT || highest->op != OP_CONSTANT)
        return signed_range(32);
    if (lowest->kind == KIND_f64)
        return (Interval){(i64)f64_from_bits(lowest->constant[0]),
                          (i64)f64_from_bits(highest->constant[0])};
    return (Interval){(i64)f32_from_bits((u32)lowest->constant[0]),
                      (i64)f32_from_bits((u32)highest->constant[0])};
}

/* Of an instruction that loads stored integers. Of any other, one that is empty. */
static Interval loaded_range(Opcode op)
{
    int bits = 8 * kind_size(instruction_of(op)->argument[0]);
    if (op >= OP_from_int8 && op <= OP_from_int64)
        return signed_range(bits);
    return op >= OP_from_uint8 && op <= OP_from_uint64 ? unsigned_range(bits) : (Interval){1, 0};
}

int node_before_cast(const Program *program, const ProgramNode *node, const Interval *range)
{
    Interval all = loaded_range(node->op);
    if (all.low > all.high)
        return NO_NODE;
    const ProgramNode *bits = &program->node[node->argument[0]];
    bool is_cast = bits->op >= OP_to_u8 && bits->op <= OP_to_u64;
    return is_cast && contains(all, range[bits->argument[0]]) ? bits->argument[0] : NO_NODE;
}

static Interval true_range(const Program *program, const ProgramNode *node, const Interval *range)
{
    const Instruction *instruction = instruction_of(node->op);
    const int *argument = node->argument;
    Interval loaded = loaded_range(node->op);
    if (loaded.low <= loaded.high) {
        int cast = node_before_cast(program, node, range);
        return cast == NO_NODE ? loaded : range[cast];
    }
    switch (node->op) {
    case OP_CONSTANT:
        return constant_range(node);
    case OP_nonzero_u8:
    case OP_from_bool:
        return unsigned_range(1);
    case OP_f32_to_short:
    case OP_f64_to_short:
        return signed_range(32);
    case OP_fit_short_f32:
    case OP_fit_short_f64:
        return between(&program->node[argument[1]], &program->node[argument[2]]);
    default:
        break;
    }
    Interval in[MAX_ARGUMENTS] = {0};
    for (int i = 0; i < instruction->arguments; i++)
        if (interval_lanes(in[i] = range[argument[i]]) == NO_LANES)
            return UNKNOWN;
    return integer_range(node->op, in[0], in[1], in[2], program->overflow);
}

Interval node_range(const Program *program, int number, const Interval *range)
{
    const ProgramNode *node = &program->node[number];
    Interval own = true_range(program, node, range);
    if (node->kind > KIND_i64)
        return interval_lanes(own) == NO_LANES ? UNKNOWN : own;
    Interval all =
        node->kind == KIND_i64 ? signed_range(64) : unsigned_range(8 * kind_size(node->kind));
    return contains(all, own) ? own : all;
}
