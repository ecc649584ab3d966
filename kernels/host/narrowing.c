#include "kernels/host/narrowing.h"

#include "kernels/host/lane_instructions.h"

static const ProgramNode *node_of(const LaneWriter *writer, int number)
{
    return &writer->from->node[number];
}

/* `second` is an integer to multiply by, or NO_NODE. */
static NarrowFold narrow_sum(LaneWriter *writer, Output *output, int second)
{
    Interval range = writer->range[output->node];
    if (interval_lanes(range) == NO_LANES ||
        (second != NO_NODE && interval_lanes(writer->range[second]) == NO_LANES))
        return (NarrowFold){.method = NARROW_NONE};
    if (second != NO_NODE)
        range = interval_product(range, writer->range[second]);
    Kind lanes = interval_lanes(range);
    if (lanes == NO_LANES || (lanes == KIND_u64 && output->fold == FOLD_sum_i64))
        return (NarrowFold){.method = NARROW_NONE};
    output->node = writer_lanes(writer, output->node, lanes);
    if (second != NO_NODE)
        output->node = program_apply(writer->to, lane_product(lanes), output->node,
                                     writer_lanes(writer, second, lanes), 0);
    return (NarrowFold){NARROW_SUM, interval_sign(range, lanes), .position = NO_NODE};
}

/* Finds what breaks a pair's ties: a position, or nothing. False if it is anything else. */
static bool find_position(const LaneWriter *writer, const Output *output, int *input)
{
    const ProgramNode *key = node_of(writer, output->node);
    const ProgramNode *second = node_of(writer, output->second);
    if (key->op == OP_key_wide) {
        if (second->op != OP_second_key_wide || second->argument[0] != key->argument[0] ||
            second->argument[1] != key->argument[1])
            return false;
        second = node_of(writer, second->argument[2]);
    }
    if (second->op != OP_position_key)
        return second->op == OP_CONSTANT && second->constant[0] == 0;
    *input = node_of(writer, second->argument[0])->argument[0];
    return node_of(writer, second->argument[0])->op == OP_POSITION;
}

static NarrowFold narrow_maximum(LaneWriter *writer, Output *output)
{
    const ProgramNode *key = node_of(writer, output->node);
    NarrowFold fold = {NARROW_MAX, .is_split = key->op == OP_key_wide, .position = NO_NODE};
    bool is_pair = output->fold == FOLD_max_pair;
    if (is_pair ? !find_position(writer, output, &fold.position) : key->op != OP_key_i64)
        return (NarrowFold){.method = NARROW_NONE};
    if (fold.position != NO_NODE)
        fold.method = NARROW_ARGMAX;
    else if (is_pair && !fold.is_split)
        return (NarrowFold){.method = NARROW_NONE};
    if (key->op != OP_key_i64 && !fold.is_split) {
        output->node =
            writer_plain(writer, key->op == OP_widen_key ? key->argument[0] : output->node);
        return fold;
    }
    Interval range = writer->range[key->argument[0]];
    Kind lanes = fold.is_split ? KIND_u64 : interval_lanes(range);
    const ProgramNode *flip = node_of(writer, key->argument[1]);
    if (flip->op != OP_CONSTANT || flip->constant[0] + 1 > 1 || (fold.is_split && range.low < 0))
        return (NarrowFold){.method = NARROW_NONE};
    if (lanes == KIND_u64 && !is_pair)
        return (NarrowFold){.method = NARROW_NONE};
    u64 sign = interval_sign(range, lanes);
    u64 all = UINT64_MAX >> (64 - 8 * kind_size(lanes));
    fold.flip = (sign ^ flip->constant[0]) & all;
    if (range.high - range.low == 1)
        fold.better = ((u64)(flip->constant[0] ? range.low : range.high) ^ fold.flip) & all;
    /* The key of the integer whose lanes become 0 when they are flipped. */
    i64 worst = (i64)((flip->constant[0] & all) - sign);
    fold.base = fold.is_split ? TOP_BIT >> 1 : key_i64(NULL, worst, flip->constant[0]);
    output->node = writer_lanes(writer, key->argument[0], lanes);
    return fold;
}

/* Gives the output its new nodes. */
static NarrowFold narrow_output(LaneWriter *writer, Output *output)
{
    NarrowFold fold = {NARROW_NONE};
    if (output->fold == FOLD_count || output->fold == FOLD_sum_i64 || output->fold == FOLD_sum_wide)
        fold = narrow_sum(writer, output, NO_NODE);
    else if (output->fold == FOLD_EXACT)
        fold = narrow_sum(writer, output, output->second);
    else if (output->fold == FOLD_max_u64 || output->fold == FOLD_max_pair)
        fold = narrow_maximum(writer, output);
    if (fold.method == NARROW_NONE)
        output->node = writer_plain(writer, output->node);
    if (output->second != NO_NODE)
        output->second =
            fold.method == NARROW_NONE ? writer_plain(writer, output->second) : NO_NODE;
    return fold;
}

static int copy_node(LaneWriter *writer, const ProgramNode *node)
{
    if (node->op == OP_CONSTANT)
        return program_constant(writer->to, node->kind, node->constant);
    /* The tags are the original's numbers. */
    if (node->op == OP_INPUT)
        return program_input(writer->to, node->kind, node->argument[0]);
    if (node->op == OP_POSITION)
        return program_position(writer->to, node->argument[0]);
    int in[MAX_ARGUMENTS] = {0};
    for (int i = 0; i < instruction_of(node->op)->arguments; i++)
        in[i] = writer_plain(writer, node->argument[i]);
    return program_apply(writer->to, node->op, in[0], in[1], in[2]);
}

static void restore_inputs(Program *to, const Program *from)
{
    for (ProgramNode *node = to->node; node < to->node + to->nodes; node++)
        if (node->op == OP_INPUT || node->op == OP_POSITION)
            node->argument[0] = to->input[node->argument[0]].tag;
    to->inputs = from->inputs;
    memcpy(to->input, from->input, (size_t)from->inputs * sizeof *from->input);
}

bool narrow_program(Narrowed *narrowed, const Program *program)
{
    if (program->nodes > MOST_NARROWED_NODES)
        return false;
    LaneWriter writer;
    writer.from = program;
    Program *to = writer.to = &narrowed->program;
    program_clear(to, program->overflow);
    for (int i = 0; i < program->nodes; i++) {
        writer.range[i] = node_range(program, i, writer.range);
        int node = compute_in_lanes(&writer, i);
        writer_define(&writer, i, node == NO_NODE ? copy_node(&writer, &program->node[i]) : node);
    }
    narrowed->needs_runs = false;
    for (to->outputs = 0; to->outputs < program->outputs; to->outputs++) {
        Output *output = &to->output[to->outputs];
        *output = program->output[to->outputs];
        NarrowFold fold = narrowed->fold[to->outputs] = narrow_output(&writer, output);
        narrowed->needs_runs |=
            fold.method == NARROW_ARGMAX && to->node[output->node].kind == KIND_u64;
    }
    if (to->too_large)
        return false;
    program_prune(to);
    restore_inputs(to, program);
    return true;
}
