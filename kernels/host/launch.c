#include "kernels/host/launch.h"

#include "core/sizes.h"
#include "core/strided.h"
#include "kernels/host/fold.h"
#include "kernels/host/vector_math.h"

/* Blocks shrink until a program's registers take no more than this. */
enum { REGISTER_BUDGET = 128 * 1024, SMALLEST_BLOCK = 16, CACHE_LINE = 64 };

/* How the costs of the table, which are for AVX2 with SLEEF, change without them. They hold for
 * AVX-512 too, where that was measured with every thread busy. */
#define PORTABLE_COST 2.0
#define SCALAR_FUNCTION_COST 4.0

typedef struct {
    const HostProgram *compiled;
    const ProgramLaunch *launch;
    char *registers;
    Strided input[MAX_INPUTS];
    Strided output[MAX_OUTPUTS];
    FoldExtents extents;
} Interpreter;

/* Numbers each node's register, reusing those whose values are done with. Returns how many. */
static int assign_registers(const Program *program, int32_t *number)
{
    int last_use[MAX_NODES];
    for (int i = 0; i < program->nodes; i++) {
        last_use[i] = program->nodes;
        const ProgramNode *node = &program->node[i];
        for (int k = 0; k < instruction_of(node->op)->arguments; k++)
            last_use[node->argument[k]] = i;
    }
    for (const Output *out = program->output; out < program->output + program->outputs; out++)
        last_use[out->node] = last_use[out->second == NO_NODE ? out->node : out->second] =
            program->nodes;
    int32_t spare[MAX_NODES];
    int spares = 0;
    int count = 0;
    for (int i = 0; i < program->nodes; i++) {
        const ProgramNode *node = &program->node[i];
        /* A constant is filled in once for all blocks, so it shares with nothing. */
        number[i] = spares > 0 && node->op != OP_CONSTANT ? spare[--spares] : count++;
        for (int k = 0; k < instruction_of(node->op)->arguments; k++) {
            int argument = node->argument[k];
            if (last_use[argument] == i && program->node[argument].op != OP_CONSTANT) {
                last_use[argument] = program->nodes;
                spare[spares++] = number[argument];
            }
        }
    }
    return count;
}

void host_compile(HostProgram *compiled, const Program *program)
{
    compiled->program = program;
    compiled->loops = loops_for_this_machine();
    int64_t widest = 1;
    for (int i = 0; i < program->nodes; i++) {
        Opcode op = program->node[i].op;
        widest = max64(widest, kind_size(program->node[i].kind));
        compiled->function[op] = vector_math_find(compiled->loops, op);
        compiled->calls_library |= instruction_of(op)->library_name && op != OP_hypot_f32;
        compiled->uses_sleef |= compiled->function[op] != NULL;
    }
    for (int i = 0; i < program->outputs && !program_folds(program); i++)
        if (program->node[program->output[i].node].op != OP_CONSTANT)
            compiled->stored_as[program->output[i].node] = (uint8_t)(i + 1);
    int registers = assign_registers(program, compiled->offset);
    compiled->block = MAX_BLOCK;
    while (compiled->block > SMALLEST_BLOCK &&
           registers * widest * compiled->block > REGISTER_BUDGET)
        compiled->block /= 2;
    int64_t pitch = round_up(widest * compiled->block, CACHE_LINE);
    for (int i = 0; i < program->nodes; i++)
        compiled->offset[i] *= (int32_t)pitch;
    compiled->lanes_offset = registers * pitch;
    compiled->register_bytes = compiled->lanes_offset + fold_lane_bytes(program);
}

double host_seconds_per_element(const Program *program)
{
    const Loops *loops = loops_for_this_machine();
    double scale = loops == &AVX512_LOOPS || loops == &AVX2_LOOPS ? 1 : PORTABLE_COST;
    double picoseconds = 0;
    for (int i = 0; i < program->nodes; i++) {
        Opcode op = program->node[i].op;
        bool scalar = instruction_of(op)->library_name && !vector_math_find(loops, op);
        picoseconds += instruction_of(op)->cost * (scalar ? SCALAR_FUNCTION_COST : scale);
    }
    for (int i = 0; i < program->outputs; i++)
        picoseconds += fold_shape(program->output[i].fold)->cost * scale;
    return picoseconds * 1e-12;
}

static char *load_input(const Interpreter *interpreter, const ProgramNode *node, int64_t position,
                        int count, char *own)
{
    const Strided *input = &interpreter->input[node->argument[0]];
    if (node->op == OP_POSITION) {
        int64_t first = interpreter->launch->input[node->argument[0]].offset / (int64_t)sizeof(i64);
        strided_offsets(input->shape, input->stride, first, position, count, (void *)own);
        return own;
    }
    char *in_place = strided_in_place(input, position, count);
    if (!in_place)
        strided_gather(input, position, count, own);
    return in_place ? in_place : own;
}

/* Points `value` at each node's block: in its register, in an input, or at its `destination`. */
static u32 evaluate(const Interpreter *interpreter, int64_t position, int count,
                    char *const *destination, char **value)
{
    const HostProgram *compiled = interpreter->compiled;
    const Program *program = compiled->program;
    u32 fault = FAULT_NONE;
    for (int i = 0; i < program->nodes; i++) {
        const ProgramNode *node = &program->node[i];
        int output = compiled->stored_as[i] - 1;
        value[i] = output >= 0 && destination[output]
                       ? destination[output]
                       : interpreter->registers + compiled->offset[i];
        if (node->op == OP_INPUT || node->op == OP_POSITION)
            value[i] = load_input(interpreter, node, position, count, value[i]);
        if (node->op <= OP_CONSTANT)
            continue;
        const void *in[] = {value[node->argument[0]], value[node->argument[1]],
                            value[node->argument[2]]};
        VectorFunction *function = compiled->function[node->op];
        if (function)
            vector_math_apply(compiled->loops, node->op, function, value[i], in, count);
        else
            fault = (u32)max64(fault, compiled->loops->instruction[node->op](value[i], in, count,
                                                                             program->overflow));
    }
    return fault;
}

static u32 run_block(const Interpreter *interpreter, int64_t position, int count)
{
    const HostProgram *compiled = interpreter->compiled;
    const Program *program = compiled->program;
    char *value[MAX_NODES];
    char *destination[MAX_OUTPUTS] = {0};
    for (int i = 0; i < program->outputs && !program_folds(program); i++)
        destination[i] = strided_in_place(&interpreter->output[i], position, count);
    u32 fault = evaluate(interpreter, position, count, destination, value);
    char *lanes = interpreter->registers + compiled->lanes_offset;
    for (int i = 0; i < program->outputs && !fault; i++) {
        const Output *output = &program->output[i];
        if (output->fold != FOLD_NONE) {
            Folding folding = {compiled->loops, output, interpreter->extents,
                               interpreter->output[i].first, lanes + i * FOLD_LANE_BYTES};
            Block a = {program->node[output->node].kind, value[output->node]};
            Block b = {a.kind, NULL};
            if (output->second != NO_NODE)
                b = (Block){program->node[output->second].kind, value[output->second]};
            fold_block(&folding, position, count, a, b);
        } else if (value[output->node] != destination[i]) {
            strided_scatter(&interpreter->output[i], position, count, value[output->node]);
        }
    }
    return fault;
}

static void set_up(Interpreter *interpreter, char *const buffer[BUFFER_COUNT])
{
    const HostProgram *compiled = interpreter->compiled;
    const Program *program = compiled->program;
    const ProgramLaunch *launch = interpreter->launch;
    for (int i = 0; i < program->inputs; i++) {
        const View *view = &launch->input[i];
        char *first = program->input[i].is_position ? NULL : buffer[view->buffer] + view->offset;
        interpreter->input[i] =
            (Strided){first, &launch->size, view->stride, kind_size(program->input[i].kind)};
    }
    char *outputs = buffer[launch->output.buffer];
    for (int i = 0; i < program->outputs; i++)
        interpreter->output[i] =
            (Strided){outputs + launch_output_offset(launch, program, i), &launch->size,
                      launch->output.stride, kind_size(program->output[i].word)};
    if (program_folds(program))
        memset(outputs + launch->output.offset, 0,
               (size_t)(launch_output_offset(launch, program, program->outputs) -
                        launch->output.offset));
    for (int i = 0; i < program->nodes; i++)
        if (program->node[i].op == OP_CONSTANT)
            copy_strided(interpreter->registers + compiled->offset[i], 1, program->node[i].constant,
                         0, min64(shape_elements(&launch->size), compiled->block),
                         kind_size(program->node[i].kind));
}

/* Blocks that end with the rows find more of their inputs and outputs in place. A fold's blocks
 * stay even, since their edges decide how it rounds. */
static int next_count(const Interpreter *interpreter, int64_t position, int64_t block,
                      int64_t elements)
{
    const Shape *size = &interpreter->launch->size;
    int64_t count = min64(block, elements - position);
    if (size->rank < 2 || program_folds(interpreter->compiled->program))
        return (int)count;
    int64_t past_row = (position + count) % size->dim[size->rank - 1];
    return (int)(past_row < count ? count - past_row : count);
}

Outcome host_launch(const HostProgram *compiled, const ProgramLaunch *launch,
                    char *const buffer[BUFFER_COUNT], void *registers)
{
    Interpreter interpreter = {.compiled = compiled,
                               .launch = launch,
                               .registers = registers,
                               .extents = launch_fold_extents(launch)};
    set_up(&interpreter, buffer);
    int64_t elements = shape_elements(&launch->size);
    int64_t block = compiled->block;
    for (int64_t position = 0; position < elements;) {
        int count = next_count(&interpreter, position, block, elements);
        u32 fault = run_block(&interpreter, position, count);
        if (fault && block == 1)
            return (Outcome){.fault = fault,
                             .fault_position =
                                 strided_offset(&launch->size, launch->place.stride, position)};
        /* Go over a faulty block again singly, to find the element. */
        if (fault)
            block = 1;
        else
            position += count;
    }
    return (Outcome){0};
}
