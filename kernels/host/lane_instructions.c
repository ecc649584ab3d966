#include "kernels/host/lane_instructions.h"

#include "core/sizes.h"
#include "kernels/host/lanes.h"

typedef struct Rewrite Rewrite;

typedef struct {
    int (*write)(const Rewrite *self);
    Opcode op[KIND_u64 + 1]; /* for each kind of lanes, or those that `write` names */
} Rule;

struct Rewrite {
    LaneWriter *writer;
    const Rule *rule;
    const ProgramNode *node;
    Interval result, in[MAX_ARGUMENTS];
};

#define LANES(name)                                                                   \
    {                                                                                 \
        OP_##name##_in_u8, OP_##name##_in_u16, OP_##name##_in_u32, OP_##name##_in_u64 \
    }

static const Opcode SUBTRACT[] = LANES(subtract);
static const Opcode MINIMUM[] = LANES(minimum);
static const Opcode MAXIMUM[] = LANES(maximum);

Opcode lane_product(Kind lanes)
{
    static const Opcode MULTIPLY[] = LANES(multiply);
    return MULTIPLY[lanes];
}

static int apply(const Rewrite *self, Opcode op, int a, int b, int c)
{
    return program_apply(self->writer->to, op, a, b, c);
}

static int argument(const Rewrite *self, int i, Kind lanes)
{
    return writer_lanes(self->writer, self->node->argument[i], lanes);
}

static int plain(const Rewrite *self, int i)
{
    return writer_plain(self->writer, self->node->argument[i]);
}

static int constant(const Rewrite *self, Kind lanes, i128 number)
{
    return writer_constant(self->writer, lanes, number);
}

static bool is_constant(const Rewrite *self, int i)
{
    return self->writer->from->node[self->node->argument[i]].op == OP_CONSTANT;
}

/* Lanes that hold `range`, and for which no argument needs to be cut down. NO_LANES if that would
 * gain nothing. */
static Kind lanes_for(const Rewrite *self, Interval range)
{
    const Instruction *instruction = instruction_of(self->node->op);
    Kind lanes = interval_lanes(range);
    bool is_wide = false;
    for (int i = 0; i < instruction->arguments; i++) {
        Kind first = self->writer->forms[self->node->argument[i]].first;
        is_wide |= instruction->argument[i] == KIND_Wide;
        if (interval_lanes(self->in[i]) == NO_LANES)
            return NO_LANES;
        if (!is_constant(self, i))
            lanes = (Kind)max64(lanes, min64(first, KIND_u64));
    }
    return lanes == KIND_u64 && !is_wide ? NO_LANES : lanes;
}

/* The stored bits are the lanes already, but what a cast made of them may be in narrower ones. */
static int load(const Rewrite *self)
{
    int cast = node_before_cast(self->writer->from, self->node, self->writer->range);
    const Forms *forms = cast == NO_NODE ? NULL : &self->writer->forms[cast];
    if (forms && forms->first != NO_LANES)
        return forms->in[forms->first];
    return forms && self->node->op == OP_from_int64 ? forms->plain : plain(self, 0);
}

static int load_bool(const Rewrite *self)
{
    return self->in[0].high <= 1 ? load(self) : apply(self, OP_nonzero_u8, load(self), 0, 0);
}

static int store(const Rewrite *self)
{
    return argument(self, 0, self->node->kind);
}

static int unchanged(const Rewrite *self)
{
    Kind lanes = self->writer->forms[self->node->argument[0]].first;
    if (lanes != NO_LANES)
        return argument(self, 0, lanes);
    bool is_same_kind = self->writer->from->node[self->node->argument[0]].kind == self->node->kind;
    return is_same_kind && interval_lanes(self->in[0]) != NO_LANES ? plain(self, 0) : NO_NODE;
}

/* For operations whose low bits depend on nothing but the arguments' low bits. */
static int modular(const Rewrite *self)
{
    Kind lanes = lanes_for(self, self->result);
    if (lanes == NO_LANES)
        return NO_NODE;
    int a = argument(self, 0, lanes);
    return apply(self, self->rule->op[lanes], a, argument(self, 1, lanes), 0);
}

static int choose(const Rewrite *self)
{
    Kind lanes = lanes_for(self, self->result);
    if (lanes == NO_LANES)
        return NO_NODE;
    int a = argument(self, 1, lanes);
    return apply(self, self->rule->op[lanes], plain(self, 0), a, argument(self, 2, lanes));
}

/* For operations that need all of both arguments, which it takes from number `first` on. */
static int ordered_from(const Rewrite *self, int first)
{
    int last = instruction_of(self->node->op)->arguments - 1;
    Interval both = interval_union(self->in[0], self->in[last]);
    Kind lanes = lanes_for(self, both);
    if (lanes == NO_LANES)
        return NO_NODE;
    int a = argument(self, first, lanes);
    int b = argument(self, last - first, lanes);
    return apply(self, self->rule->op[lanes], a, b,
                 constant(self, lanes, interval_sign(both, lanes)));
}

static int ordered(const Rewrite *self)
{
    return ordered_from(self, 0);
}

static int not_greater(const Rewrite *self)
{
    int greater = ordered_from(self, 1);
    return greater == NO_NODE ? NO_NODE : apply(self, OP_not_u8, greater, 0, 0);
}

/* The smaller of the lanes and their negative, both taken as unsigned. */
static int absolute(const Rewrite *self)
{
    Kind lanes = lanes_for(self, self->in[0]);
    if (self->in[0].low >= 0 || lanes == NO_LANES)
        return self->in[0].low >= 0 ? unchanged(self) : NO_NODE;
    int a = argument(self, 0, lanes);
    int zero = constant(self, lanes, 0);
    return apply(self, MINIMUM[lanes], a, apply(self, SUBTRACT[lanes], zero, a, 0), zero);
}

static int shift(const Rewrite *self)
{
    Kind lanes = lanes_for(self, self->in[0]);
    i128 count = self->in[1].low;
    if (lanes == NO_LANES || !is_constant(self, 1) || count < 0 || count >= 8 * kind_size(lanes))
        return NO_NODE;
    int a = argument(self, 0, lanes);
    int b = constant(self, lanes, count);
    return apply(self, self->rule->op[lanes], a, b,
                 constant(self, lanes, interval_sign(self->in[0], lanes)));
}

static int divide(const Rewrite *self)
{
    Interval both = interval_union(self->in[0], self->in[1]);
    bool is_small = interval_is_within(both, F32_QUOTIENT_BITS);
    if (!interval_is_within(both, MEDIUM_BITS) || self->node->kind != KIND_i64)
        return NO_NODE;
    int a = is_small ? argument(self, 0, KIND_u32) : plain(self, 0);
    int b = is_small ? argument(self, 1, KIND_u32) : plain(self, 1);
    int quotient = apply(self, is_small ? OP_floor_divide_int : OP_floor_divide_medium, a, b, 0);
    if (!self->rule->op[0])
        return quotient;
    int whole = apply(self, is_small ? lane_product(KIND_u32) : OP_multiply_i64, quotient, b, 0);
    return apply(self, is_small ? SUBTRACT[KIND_u32] : self->rule->op[0], a, whole, 0);
}

/* Rounding and fitting in one, without 128 bits between them. */
static int fit_rounded(const Rewrite *self, const ProgramNode *rounding)
{
    Opcode op = rounding->op == OP_round_f32 ? OP_fit_long_f32 : OP_fit_long_f64;
    int real = writer_plain(self->writer, rounding->argument[0]);
    return apply(self, op, real, plain(self, 1), plain(self, 2));
}

static int fit(const Rewrite *self)
{
    Interval a = self->in[0];
    const ProgramNode *made = &self->writer->from->node[self->node->argument[0]];
    if ((made->op == OP_round_f32 || made->op == OP_round_f64) && is_constant(self, 1) &&
        is_constant(self, 2))
        return fit_rounded(self, made);
    Kind lanes = lanes_for(self, a);
    if (!is_constant(self, 1) || !is_constant(self, 2) || interval_lanes(a) == NO_LANES)
        return NO_NODE;
    i128 low = a.low > self->in[1].low ? a.low : self->in[1].low;
    i128 high = a.high < self->in[2].low ? a.high : self->in[2].low;
    uint32_t overflow = self->writer->from->overflow;
    if (overflow == OVERFLOW_WRAP || (low == a.low && high == a.high))
        return unchanged(self);
    if (lanes == NO_LANES || low > high)
        return NO_NODE;
    int node = argument(self, 0, lanes);
    int lowest = constant(self, lanes, low);
    if (overflow == OVERFLOW_ERROR)
        return apply(self, self->rule->op[lanes], node, lowest, constant(self, lanes, high - low));
    int sign = constant(self, lanes, interval_sign(a, lanes));
    node = low > a.low ? apply(self, MAXIMUM[lanes], node, lowest, sign) : node;
    return high < a.high ? apply(self, MINIMUM[lanes], node, constant(self, lanes, high), sign)
                         : node;
}

static int to_float(const Rewrite *self)
{
    bool is_single = self->node->kind == KIND_f32;
    bool is_in_lanes = self->writer->forms[self->node->argument[0]].first <= KIND_u32;
    if (is_in_lanes && self->in[0].low >= INT32_MIN && self->in[0].high <= INT32_MAX)
        return apply(self, is_single ? OP_int_to_f32 : OP_int_to_f64, argument(self, 0, KIND_u32),
                     0, 0);
    if (is_single || !interval_is_within(self->in[0], MEDIUM_BITS))
        return NO_NODE;
    return apply(self, OP_medium_to_f64, writer_i64(self->writer, self->node->argument[0]), 0, 0);
}

static int from_float(const Rewrite *self)
{
    int last = instruction_of(self->node->op)->arguments - 1;
    return apply(self, self->rule->op[0], plain(self, 0), plain(self, last / 2), plain(self, last));
}

#define BOTH(name, ...) [OP_##name##_i64] = {__VA_ARGS__}, [OP_##name##_wide] = {__VA_ARGS__}

/* The complex number of which argument `i` is a part's square, or NO_NODE. */
static int squared_part_of(const Rewrite *self, int i, Opcode multiply, Opcode part)
{
    const ProgramNode *nodes = self->writer->from->node;
    const ProgramNode *square = &nodes[self->node->argument[i]];
    bool matches = square->op == multiply && square->argument[0] == square->argument[1] &&
                   nodes[square->argument[0]].op == part;
    return matches ? nodes[square->argument[0]].argument[0] : NO_NODE;
}

/* Finds abs(z)**2, on which a power spectrum spends much of its time. */
static int sum_of_squares(const Rewrite *self)
{
    enum { FUSED, MULTIPLY, REAL, IMAGINARY };
    const Opcode *op = self->rule->op;
    int z = squared_part_of(self, 0, op[MULTIPLY], op[REAL]);
    return z != NO_NODE && z == squared_part_of(self, 1, op[MULTIPLY], op[IMAGINARY])
               ? apply(self, op[FUSED], writer_plain(self->writer, z), 0, 0)
               : NO_NODE;
}

static const Rule RULES[OP_COUNT] = {
    [OP_from_bool] = {load_bool, {0}},
    [OP_from_int8] = {load, {0}},
    [OP_from_int16] = {load, {0}},
    [OP_from_int32] = {load, {0}},
    [OP_from_int64] = {load, {0}},
    [OP_from_uint8] = {load, {0}},
    [OP_from_uint16] = {load, {0}},
    [OP_from_uint32] = {load, {0}},
    [OP_from_uint64] = {load, {0}},
    [OP_to_u8] = {store, {0}},
    [OP_to_u16] = {store, {0}},
    [OP_to_u32] = {store, {0}},
    [OP_to_u64] = {store, {0}},
    [OP_i64_to_wide] = {unchanged, {0}},
    [OP_require_exact] = {unchanged, {0}},
    BOTH(add, modular, LANES(add)),
    BOTH(subtract, modular, LANES(subtract)),
    BOTH(multiply, modular, LANES(multiply)),
    BOTH(and, modular, LANES(and)),
    BOTH(or, modular, LANES(or)),
    BOTH(xor, modular, LANES(xor)),
    BOTH(select, choose, LANES(select)),
    BOTH(minimum, ordered, LANES(minimum)),
    BOTH(maximum, ordered, LANES(maximum)),
    BOTH(equal, ordered, LANES(equal)),
    BOTH(nonzero, ordered, LANES(nonzero)),
    BOTH(less, ordered, LANES(less)),
    BOTH(less_equal, not_greater, LANES(less)),
    BOTH(abs, absolute, {0}),
    BOTH(shift_right, shift, LANES(shift_right)),
    BOTH(fit, fit, LANES(require_within)),
    [OP_floor_divide_short] = {divide, {0}},
    [OP_floor_divide_i64] = {divide, {0}},
    [OP_remainder_short] = {divide, {OP_subtract_i64}},
    [OP_remainder_i64] = {divide, {OP_subtract_i64}},
    [OP_short_to_f32] = {to_float, {0}},
    [OP_short_to_f64] = {to_float, {0}},
    [OP_i64_to_f32] = {to_float, {0}},
    [OP_i64_to_f64] = {to_float, {0}},
    [OP_f32_to_short] = {from_float, {OP_f32_to_int}},
    [OP_f64_to_short] = {from_float, {OP_f64_to_int}},
    [OP_fit_short_f32] = {from_float, {OP_fit_int_f32}},
    [OP_fit_short_f64] = {from_float, {OP_fit_int_f64}},
    [OP_add_f32] = {sum_of_squares,
                    {OP_squared_complex64, OP_multiply_f32, OP_real_complex64, OP_imag_complex64}},
    [OP_add_f64] = {sum_of_squares,
                    {OP_squared_complex128, OP_multiply_f64, OP_real_complex128,
                     OP_imag_complex128}},
};

int compute_in_lanes(LaneWriter *writer, int number)
{
    const ProgramNode *node = &writer->from->node[number];
    Rewrite self = {writer, &RULES[node->op], node, .result = writer->range[number]};
    for (int i = 0; i < instruction_of(node->op)->arguments; i++)
        self.in[i] = writer->range[node->argument[i]];
    return self.rule->write ? self.rule->write(&self) : NO_NODE;
}
