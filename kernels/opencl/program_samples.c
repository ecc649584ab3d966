#include "kernels/opencl/program_samples.h"

#include "core/sizes.h"
#include "kernels/host/loops.h"

enum { MOST_CANDIDATES = 8 * MOST_SAMPLES, SHAKES = 3, MOST_FAULTS_ALIKE = 3 };

/* Shaking moves each rough value by about this share, which is far more than OpenCL allows. */
#define SHAKE 0x1p-12

typedef struct {
    Samples *samples;
    Trial *trial;
    NodeValue *value, *shaken; /* for each node */
    bool has_rough;
} Sampler;

static bool is_float(Kind kind)
{
    return kind == KIND_f32 || kind == KIND_f64;
}

static double real_of(NodeValue value, Kind kind)
{
    return kind == KIND_f32 ? (double)f32_from_bits((u32)value.low) : f64_from_bits(value.low);
}

#define BOTH(name) [OP_##name##_f32] = true, [OP_##name##_f64] = true

/* Whether a small change in its float arguments is a small one in its result. */
static bool is_continuous(Opcode op)
{
    static const bool IS_CONTINUOUS[OP_COUNT] = {BOTH(add),
                                                 BOTH(subtract),
                                                 BOTH(multiply),
                                                 BOTH(divide),
                                                 BOTH(sqrt),
                                                 BOTH(negative),
                                                 BOTH(abs),
                                                 BOTH(minimum),
                                                 BOTH(maximum),
                                                 BOTH(select),
                                                 [OP_f32_to_f64] = true,
                                                 [OP_f64_to_f32] = true};
    return IS_CONTINUOUS[op] || instruction_of(op)->library_name;
}

static void find_knowledge(Sampler *self)
{
    const Program *program = self->samples->program;
    Knowledge *knowledge = self->samples->knowledge;
    for (int i = 0; i < program->nodes; i++) {
        const ProgramNode *node = &program->node[i];
        const Instruction *instruction = instruction_of(node->op);
        Knowledge own = instruction->library_name ? KNOWN_ROUGHLY : KNOWN_EXACTLY;
        for (int k = 0; k < instruction->arguments; k++)
            own = own > knowledge[node->argument[k]] ? own : knowledge[node->argument[k]];
        knowledge[i] = own == KNOWN_EXACTLY || is_continuous(node->op) ? own : KNOWN_NOT;
        self->has_rough |= own != KNOWN_EXACTLY;
        self->samples->may_fault |= knowledge[i] == KNOWN_NOT;
    }
}

/* The type whose stored bits a node holds, as far as its first reader tells. */
static DType stored_dtype(const Program *program, int node, bool *is_swapped)
{
    static const DType READS[OP_COUNT] = {
        [OP_from_int8] = DTYPE_INT8,           [OP_from_int16] = DTYPE_INT16,
        [OP_from_int32] = DTYPE_INT32,         [OP_from_int64] = DTYPE_INT64,
        [OP_from_uint8] = DTYPE_UINT8,         [OP_from_float16] = DTYPE_FLOAT16,
        [OP_from_float32] = DTYPE_FLOAT32,     [OP_from_float64] = DTYPE_FLOAT64,
        [OP_real_complex64] = DTYPE_COMPLEX64, [OP_imag_complex64] = DTYPE_COMPLEX64};
    for (int i = node + 1; i < program->nodes; i++) {
        Opcode op = program->node[i].op;
        if (op <= OP_CONSTANT || program->node[i].argument[0] != node)
            continue;
        if (op != OP_swap_u16 && op != OP_swap_u32 && op != OP_swap_u64 &&
            op != OP_swap_complex64 && op != OP_swap_complex128)
            return READS[op];
        *is_swapped = true;
        node = i;
    }
    return DTYPE_NONE;
}

static void make_input(Sampler *self, int node, ValueRange range, NodeValue *input)
{
    const Program *program = self->samples->program;
    Kind kind = program->node[node].kind;
    bool is_swapped = false;
    DType dtype = stored_dtype(program, node, &is_swapped);
    if (dtype)
        trial_fill(self->trial, input, 1, dtype, range);
    else
        trial_fill_kind(self->trial, input, 1, kind, range);
    int size = dtype ? dtype_size(dtype_part(dtype)) : (int)min64(kind_size(kind), sizeof(u64));
    NodeValue plain = *input;
    for (int i = 0; is_swapped && i < kind_size(kind); i++)
        ((char *)input)[i] = ((char *)&plain)[i ^ (size - 1)];
}

static bool is_within(NodeValue value, int bits)
{
    return value.low + ((u64)1 << bits) < (u64)2 << bits;
}

/* Programs leave out checks where real data cannot need them, but made-up data can. A NaN's bits
 * are promised only for some functions, and a library is not asked for its extremes. */
static bool is_fair_argument(Opcode op, NodeValue value, Kind kind)
{
    const Instruction *instruction = instruction_of(op);
    if (kind == KIND_i64) {
        bool is_short = op == OP_floor_divide_short || op == OP_remainder_short ||
                        op == OP_short_to_f32 || op == OP_short_to_f64;
        bool may_overflow = op == OP_add_i64 || op == OP_subtract_i64 || op == OP_abs_i64 ||
                            op == OP_floor_divide_i64 || op == OP_remainder_i64;
        return is_short || op == OP_multiply_i64 ? is_within(value, 30)
                                                 : !may_overflow || is_within(value, 61);
    }
    if (!is_float(kind))
        return kind != KIND_Wide || is_within((NodeValue){.low = value.middle}, 1);
    double size = fabs(real_of(value, kind));
    if (instruction->library_name)
        return size > 0x1p-20 && size < 0x1p20;
    if (op == OP_f32_to_short || op == OP_f64_to_short)
        return size < 0x1p30;
    return !isnan(size) || is_float(instruction->result) || instruction->result == KIND_u8 ||
           op == OP_key_f32 || op == OP_key_f64;
}

static void shake(Sampler *self, NodeValue *value, Kind kind)
{
    uint64_t bits = trial_random(self->trial);
    double share = SHAKE * (1 + (double)(bits % 1024) / 1024) * (bits >> 63 ? 1 : -1);
    double moved = real_of(*value, kind) * (1 + share);
    value->low = kind == KIND_f32 ? bits_of_f32((f32)moved) : bits_of_f64(moved);
}

/* Fills in all but the inputs of `value`. False if the element is no fair test. */
static bool evaluate(Sampler *self, NodeValue *value, bool shakes, u32 *fault)
{
    const Program *program = self->samples->program;
    for (int i = 0; i < program->nodes; i++) {
        const ProgramNode *node = &program->node[i];
        const Instruction *instruction = instruction_of(node->op);
        Knowledge knowledge = self->samples->knowledge[i];
        if (node->op == OP_CONSTANT)
            value[i] = (NodeValue){node->constant[0], node->constant[1], 0};
        if (node->op <= OP_CONSTANT || knowledge == KNOWN_NOT)
            continue;
        /* The loops read and write each kind through pointers of its own type. */
        const void *argument[MAX_ARGUMENTS] = {0};
        for (int k = 0; k < instruction->arguments; k++) {
            argument[k] = &value[node->argument[k]];
            if (!is_fair_argument(node->op, value[node->argument[k]], instruction->argument[k]))
                return false;
        }
        u32 own = PORTABLE_LOOPS.instruction[node->op](&value[i], argument, 1, program->overflow);
        *fault = (u32)max64(*fault, own);
        if (shakes && knowledge == KNOWN_ROUGHLY)
            shake(self, &value[i], node->kind);
    }
    return true;
}

/* Whether no rough value magnifies the errors before it, as a difference of near ones does. */
static bool is_well_conditioned(Sampler *self)
{
    const Program *program = self->samples->program;
    memcpy(self->shaken, self->value, (size_t)program->nodes * sizeof *self->value);
    for (int round = 0; round < SHAKES; round++) {
        u32 fault = FAULT_NONE;
        if (!evaluate(self, self->shaken, true, &fault) || fault)
            return false;
        for (int i = 0; i < program->nodes; i++) {
            if (self->samples->knowledge[i] != KNOWN_ROUGHLY)
                continue;
            double plain = real_of(self->value[i], program->node[i].kind);
            double moved = real_of(self->shaken[i], program->node[i].kind) - plain;
            if (!(fabs(plain) > 0x1p-60 && fabs(plain) < 0x1p60 &&
                  fabs(moved) < fabs(plain) * ROUGH_PRECISION / 2))
                return false;
        }
    }
    return true;
}

/* One huge term would hide all the others. */
static bool suits_fold(const Sampler *self, Fold fold, int node)
{
    if (fold == FOLD_NONE || node == NO_NODE || self->samples->knowledge[node] == KNOWN_NOT)
        return true;
    Kind kind = self->samples->program->node[node].kind;
    if (is_float(kind))
        return fabs(real_of(self->value[node], kind)) < (fold == FOLD_EXACT ? HUGE_VAL : 0x1p32);
    return fold != FOLD_sum_i64 || is_within(self->value[node], 48);
}

/* A few of each kind, since a compiler may lose one check and keep the others. */
static void keep_faulty(Samples *samples, const NodeValue *input, u32 fault)
{
    int alike = 0;
    for (int i = 0; i < samples->faulty; i++)
        alike += samples->fault[i] == fault;
    if (alike == MOST_FAULTS_ALIKE || samples->faulty == MOST_FAULTY)
        return;
    int inputs = samples->program->inputs;
    memcpy(samples->input + (MOST_SAMPLES + samples->faulty) * inputs, input,
           (size_t)inputs * sizeof *input);
    samples->fault[samples->faulty++] = fault;
}

static void consider(Sampler *self, ValueRange range)
{
    Samples *samples = self->samples;
    const Program *program = samples->program;
    NodeValue *input = samples->input + samples->count * program->inputs;
    for (int i = 0; i < program->nodes; i++) {
        const ProgramNode *node = &program->node[i];
        if (node->op >= OP_CONSTANT)
            continue;
        input[node->argument[0]] = (NodeValue){.low = (u64)samples->count};
        if (node->op == OP_INPUT)
            make_input(self, i, range, &input[node->argument[0]]);
        self->value[i] = input[node->argument[0]];
    }
    u32 fault = FAULT_NONE;
    if (!evaluate(self, self->value, false, &fault))
        return;
    if (fault && !self->has_rough)
        keep_faulty(samples, input, fault);
    bool is_fair = !fault && (!self->has_rough || is_well_conditioned(self));
    NodeValue *kept = samples->output + samples->count * program->outputs * 2;
    for (const Output *own = program->output; own < program->output + program->outputs; own++) {
        is_fair = is_fair && suits_fold(self, own->fold, own->node) &&
                  suits_fold(self, own->fold, own->second);
        *kept++ = self->value[own->node];
        *kept++ = self->value[own->second == NO_NODE ? own->node : own->second];
    }
    samples->count += is_fair;
}

bool samples_make(Samples *samples, const Program *program, Trial *trial)
{
    int64_t values = SAMPLE_ROOM * (program->inputs + 2 * program->outputs);
    NodeValue *value =
        trial_allocate(trial, (2 * program->nodes + values) * (int64_t)sizeof *value);
    Knowledge *knowledge =
        value ? trial_allocate(trial, program->nodes * (int64_t)sizeof *knowledge) : NULL;
    if (!knowledge)
        return false;
    Sampler self = {samples, trial, value, .shaken = value + program->nodes};
    *samples = (Samples){program, knowledge, .input = self.shaken + program->nodes};
    samples->output = samples->input + SAMPLE_ROOM * program->inputs;
    find_knowledge(&self);
    static const ValueRange TURNS[] = {VALUES_ANY, VALUES_MODEST, VALUES_ANY, VALUES_GENTLE};
    for (int i = 0; i < MOST_CANDIDATES && samples->count < MOST_SAMPLES; i++)
        consider(&self, TURNS[i % COUNT_OF(TURNS)]);
    return true;
}

Knowledge samples_knowledge(const Samples *samples, const Output *output)
{
    Knowledge first = samples->knowledge[output->node];
    Knowledge second = output->second == NO_NODE ? first : samples->knowledge[output->second];
    return first > second ? first : second;
}
