#include "kernels/program.h"

#include <assert.h>

#define ROW1(function, result, a) [OP_##function] = {#function, KIND_##result, 1, {KIND_##a}},
#define ROW2(function, result, a, b) \
    [OP_##function] = {#function, KIND_##result, 2, {KIND_##a, KIND_##b}},
#define ROW3(function, result, a, b, c) \
    [OP_##function] = {#function, KIND_##result, 3, {KIND_##a, KIND_##b, KIND_##c}},
static const Instruction TABLE[OP_COUNT] = {INSTRUCTIONS(ROW1, ROW2, ROW3)};

#define KIND_ROW(type) {#type, sizeof(type)},
static const struct {
    const char *name;
    int size;
} KINDS[KIND_COUNT] = {VALUE_KINDS(KIND_ROW)};

const Instruction *instruction_of(Opcode op)
{
    return &TABLE[op];
}

const char *kind_name(Kind kind)
{
    return KINDS[kind].name;
}

int kind_size(Kind kind)
{
    return KINDS[kind].size;
}

static int append(Program *program, Node node)
{
    assert(program->nodes < MAX_NODES);
    program->node[program->nodes] = node;
    return program->nodes++;
}

int program_input(Program *program, Kind kind)
{
    assert(program->inputs < MAX_INPUTS);
    program->input_kind[program->inputs] = kind;
    return append(program, (Node){.op = OP_INPUT, .kind = kind, .argument = {program->inputs++}});
}

int program_constant(Program *program, Kind kind, const void *value)
{
    Node node = {.op = OP_CONSTANT, .kind = kind};
    assert((size_t)kind_size(kind) <= sizeof node.constant);
    memcpy(node.constant, value, (size_t)kind_size(kind));
    return append(program, node);
}

int program_apply(Program *program, Opcode op, int a, int b, int c)
{
    Node node = {.op = op, .kind = TABLE[op].result, .argument = {a, b, c}};
    for (int i = 0; i < MAX_ARGUMENTS && i < TABLE[op].arguments; i++)
        assert(program->node[node.argument[i]].kind == TABLE[op].argument[i]);
    return append(program, node);
}

Kind program_result_kind(const Program *program)
{
    return program->node[program->result].kind;
}

void program_add_needs(const Program *program, Features *features)
{
    for (int i = 0; i < program->nodes; i++) {
        Opcode op = program->node[i].op;
        features->float64 |= program->node[i].kind == KIND_f64;
        features->float32_exact_sqrt |= op == OP_sqrt_f32;
        features->float32_subnormals |= op == OP_add_f32 || op == OP_multiply_f32 ||
                                        op == OP_sqrt_f32 || op == OP_f32_to_f64 ||
                                        op == OP_f64_to_f32 || op == OP_nonzero_f32;
    }
}
