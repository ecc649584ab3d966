#include "kernels/program.h"

#include "core/sizes.h"
#include "kernels/host/loops.h"

#include <assert.h>
#include <stddef.h>

#define ROW1(function, cost, result, a) \
    [OP_##function] = {#function, cost, KIND_##result, 1, {KIND_##a}, NULL},
#define ROW2(function, cost, result, a, b) \
    [OP_##function] = {#function, cost, KIND_##result, 2, {KIND_##a, KIND_##b}, NULL},
#define ROW3(function, cost, result, a, b, c) \
    [OP_##function] = {#function, cost, KIND_##result, 3, {KIND_##a, KIND_##b, KIND_##c}, NULL},
#define LIBRARY_ROW(F, name, arguments, single, twice)              \
    [OP_##name##_##F] = {#name "_" #F,                              \
                         KIND_##F == KIND_f32 ? (single) : (twice), \
                         KIND_##F,                                  \
                         arguments,                                 \
                         {KIND_##F, KIND_##F},                      \
                         #name},
/* clang-format off */
static const Instruction TABLE[OP_COUNT] = {
    INSTRUCTIONS(ROW1, ROW2, ROW3)
    LIBRARY_FUNCTIONS(LIBRARY_ROW, f32)
    LIBRARY_FUNCTIONS(LIBRARY_ROW, f64)
    LANE_INSTRUCTIONS(ROW1, ROW2, ROW3, ROW3, ROW3)
    HOPEFUL_INSTRUCTIONS(ROW3)
};

#define FOLD_ROW(name, cost, Value, Word, words) [FOLD_##name] = {#name, cost, KIND_##Word, words},
static const FoldShape FOLD_TABLE[FOLD_KINDS] = {
    FOLDS(FOLD_ROW)
    [FOLD_EXACT] = {"exact", 400, KIND_i64, 0},
    [FOLD_TALLY] = {"tally", 1000, KIND_i64, 0},
};
/* clang-format on */

#define KIND_ROW(type) {#type, sizeof(type)},
static const struct {
    const char *name;
    int size;
} KINDS[KIND_COUNT] = {VALUE_KINDS(KIND_ROW)};

const char *const OVERFLOW_NAMES[] = {
    [OVERFLOW_ERROR] = "error", [OVERFLOW_WRAP] = "wrap", [OVERFLOW_SATURATE] = "saturate", NULL};

const Instruction *instruction_of(Opcode op)
{
    return &TABLE[op];
}

const FoldShape *fold_shape(Fold fold)
{
    return &FOLD_TABLE[fold];
}

const char *kind_name(Kind kind)
{
    return KINDS[kind].name;
}

int kind_size(Kind kind)
{
    return KINDS[kind].size;
}

void program_clear(Program *program, uint32_t overflow)
{
    memset(program, 0, offsetof(Program, input));
    program->overflow = overflow;
}

static bool same_node(const ProgramNode *a, const ProgramNode *b)
{
    return a->op == b->op && a->kind == b->kind &&
           memcmp(a->argument, b->argument, sizeof a->argument) == 0 &&
           memcmp(a->constant, b->constant, sizeof a->constant) == 0;
}

static int add_node(Program *program, ProgramNode node)
{
    for (int i = 0; i < program->nodes; i++)
        if (same_node(&program->node[i], &node))
            return i;
    program->too_large |= program->nodes == MAX_NODES;
    program->nodes += program->nodes < MAX_NODES;
    program->node[program->nodes - 1] = node;
    return program->nodes - 1;
}

static int add_input(Program *program, Opcode op, Kind kind, int tag)
{
    int number = 0;
    while (number < program->inputs && program->input[number].tag != tag)
        number++;
    if (number == MAX_INPUTS)
        program->too_large = true;
    else if (number == program->inputs)
        program->input[program->inputs++] = (ProgramInput){tag, kind, op == OP_POSITION};
    return add_node(program, (ProgramNode){.op = op, .kind = kind, .argument = {number}});
}

int program_input(Program *program, Kind kind, int tag)
{
    return add_input(program, OP_INPUT, kind, tag);
}

int program_position(Program *program, int tag)
{
    return add_input(program, OP_POSITION, KIND_i64, tag);
}

int program_constant(Program *program, Kind kind, const void *value)
{
    ProgramNode node = {.op = OP_CONSTANT, .kind = kind};
    assert((size_t)kind_size(kind) <= sizeof node.constant);
    memcpy(node.constant, value, (size_t)kind_size(kind));
    return add_node(program, node);
}

int program_apply(Program *program, Opcode op, int a, int b, int c)
{
    const int given[MAX_ARGUMENTS] = {a, b, c};
    ProgramNode node = {.op = op, .kind = TABLE[op].result};
    ProgramNode copies[MAX_ARGUMENTS];
    const void *values[MAX_ARGUMENTS] = {0};
    bool constant = true;
    for (int i = 0; i < MAX_ARGUMENTS && i < TABLE[op].arguments; i++) {
        node.argument[i] = given[i];
        copies[i] = program->node[given[i]];
        assert(program->too_large || copies[i].kind == TABLE[op].argument[i]);
        constant &= copies[i].op == OP_CONSTANT;
        values[i] = copies[i].constant;
    }
    if (!constant)
        return add_node(program, node);
    uint32_t fault = PORTABLE_LOOPS.instruction[op](node.constant, values, 1, program->overflow);
    program->fault = (uint32_t)max64(program->fault, fault);
    return program_constant(program, node.kind, node.constant);
}

int program_output(Program *program, Output output)
{
    bool stored = output.fold == FOLD_NONE;
    output.word = stored ? program->node[output.node].kind : FOLD_TABLE[output.fold].word;
    if (output.fold < FOLD_EXACT)
        output.words = stored ? 1 : FOLD_TABLE[output.fold].words;
    for (int i = 0; i < program->outputs; i++)
        if (memcmp(&program->output[i], &output, sizeof output) == 0)
            return i;
    program->too_large |= program->outputs == MAX_OUTPUTS;
    program->outputs += program->outputs < MAX_OUTPUTS;
    program->output[program->outputs - 1] = output;
    return program->outputs - 1;
}

static void mark_needed(const Program *program, bool *needed)
{
    for (int i = 0; i < program->outputs; i++) {
        needed[program->output[i].node] = true;
        if (program->output[i].second != NO_NODE)
            needed[program->output[i].second] = true;
    }
    for (int i = program->nodes - 1; i >= 0; i--)
        for (int k = 0; needed[i] && k < TABLE[program->node[i].op].arguments; k++)
            needed[program->node[i].argument[k]] = true;
}

void program_prune(Program *program)
{
    if (program->too_large)
        return;
    bool needed[MAX_NODES] = {0};
    mark_needed(program, needed);
    int number[MAX_NODES];
    int nodes = 0;
    program->inputs = 0;
    for (int i = 0; i < program->nodes; i++) {
        if (!needed[i])
            continue;
        ProgramNode node = program->node[i];
        for (int k = 0; k < TABLE[node.op].arguments; k++)
            node.argument[k] = number[node.argument[k]];
        if (node.op == OP_INPUT || node.op == OP_POSITION) {
            program->input[program->inputs] = program->input[node.argument[0]];
            node.argument[0] = program->inputs++;
        }
        number[i] = nodes;
        program->node[nodes++] = node;
    }
    program->nodes = nodes;
    for (Output *output = program->output; output < program->output + program->outputs; output++) {
        output->node = number[output->node];
        output->second = output->second == NO_NODE ? NO_NODE : number[output->second];
    }
}

bool program_folds(const Program *program)
{
    return program->outputs > 0 && program->output[0].fold != FOLD_NONE;
}

bool program_only_copies(const Program *program)
{
    return program->nodes == 1 && program->node[0].op == OP_INPUT && program->outputs == 1 &&
           !program_folds(program);
}

static int64_t bytes_of(const Output *output)
{
    return (int64_t)output->words * kind_size(output->word);
}

int64_t program_output_bytes(const Program *program)
{
    int64_t bytes = 0;
    for (int i = 0; i < program->outputs; i++)
        bytes += bytes_of(&program->output[i]);
    return bytes;
}

int64_t program_output_offset(const Program *program, int output, int64_t elements)
{
    int64_t offset = 0;
    for (int i = 0; i < output; i++)
        offset += round_up(bytes_of(&program->output[i]) * elements, OUTPUT_ALIGNMENT);
    return offset;
}
