#include "kernels/host/launch.h"

#include "core/sizes.h"
#include "core/strided.h"
#include "kernels/host/fold.h"
#include "kernels/host/vector_math.h"

#include <assert.h>

/* Blocks shrink until a program's registers take no more than this. */
enum { REGISTER_BUDGET = 128 * 1024, SMALLEST_BLOCK = 16, CACHE_LINE = 64 };

/* How the costs of the table, which are for AVX2 with SLEEF, change without them. They hold for
 * AVX-512 too, where that was measured with every thread busy. */
#define PORTABLE_COST 2.0
#define SCALAR_FUNCTION_COST 4.0

/* In picoseconds for each byte. */
enum { NARROW_FOLD_COST = 25 };

typedef struct {
    const HostProgram *compiled;
    const PlacedProgram *placed;
    const ProgramLaunch *launch;
    char *registers;
    Strided input[MAX_INPUTS];
    Strided output[MAX_OUTPUTS];
    FoldExtents extents;
    Folding folding[MAX_OUTPUTS];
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

/* Returns the bytes of working memory that it needs. */
static int64_t place_program(PlacedProgram *placed, const Program *program)
{
    placed->program = program;
    int64_t widest = 1;
    for (int i = 0; i < program->nodes; i++)
        widest = max64(widest, kind_size(program->node[i].kind));
    for (int i = 0; i < program->outputs && !program_folds(program); i++)
        if (program->node[program->output[i].node].op != OP_CONSTANT)
            placed->stored_as[program->output[i].node] = (uint8_t)(i + 1);
    int registers = assign_registers(program, placed->offset);
    placed->block = (int)max64(MAX_BLOCK, MAX_LANE_BLOCK / widest);
    while (placed->block > SMALLEST_BLOCK && registers * widest * placed->block > REGISTER_BUDGET)
        placed->block /= 2;
    int64_t pitch = round_up(widest * placed->block, CACHE_LINE);
    for (int i = 0; i < program->nodes; i++)
        placed->offset[i] *= (int32_t)pitch;
    placed->lanes_offset = registers * pitch;
    return placed->lanes_offset + fold_lane_bytes(program);
}

void host_compile(HostProgram *compiled, const Program *program)
{
    compiled->loops = loops_for_this_machine();
    for (int i = 0; i < program->nodes; i++) {
        Opcode op = program->node[i].op;
        compiled->function[op] = vector_math_find(compiled->loops, op);
        compiled->calls_library |= instruction_of(op)->library_name && op != OP_hypot_f32;
        compiled->uses_sleef |= compiled->function[op] != NULL;
    }
    compiled->register_bytes = place_program(&compiled->original, program);
    if (narrow_program(&compiled->narrowed, program))
        compiled->register_bytes =
            max64(compiled->register_bytes,
                  place_program(&compiled->narrow, &compiled->narrowed.program));
}

double host_seconds_per_element(const Program *original)
{
    Narrowed narrowed;
    bool is_narrow = narrow_program(&narrowed, original);
    const Program *program = is_narrow ? &narrowed.program : original;
    const Loops *loops = loops_for_this_machine();
    double scale = loops == &AVX512_LOOPS || loops == &AVX2_LOOPS ? 1 : PORTABLE_COST;
    double picoseconds = 0;
    for (int i = 0; i < program->nodes; i++) {
        Opcode op = program->node[i].op;
        bool scalar = instruction_of(op)->library_name && !vector_math_find(loops, op);
        picoseconds += instruction_of(op)->cost * (scalar ? SCALAR_FUNCTION_COST : scale);
    }
    for (int i = 0; i < program->outputs; i++) {
        const Output *output = &program->output[i];
        bool is_in_lanes = is_narrow && narrowed.fold[i].method != NARROW_NONE;
        picoseconds +=
            scale * (is_in_lanes ? NARROW_FOLD_COST * kind_size(program->node[output->node].kind)
                                 : fold_shape(output->fold)->cost);
    }
    return picoseconds * 1e-12;
}

static int64_t first_position(const ProgramLaunch *launch, int input)
{
    return launch->input[input].offset / (int64_t)sizeof(i64);
}

static char *load_input(const Interpreter *interpreter, const ProgramNode *node, int64_t position,
                        int count, char *own)
{
    const Strided *input = &interpreter->input[node->argument[0]];
    if (node->op == OP_POSITION) {
        int64_t first = first_position(interpreter->launch, node->argument[0]);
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
    const PlacedProgram *placed = interpreter->placed;
    const Program *program = placed->program;
    u32 fault = FAULT_NONE;
    /* After a fault, a narrowed program's values may leave the ranges that later nodes rely on. */
    bool stops_at_fault = placed == &compiled->narrow;
    for (int i = 0; i < program->nodes && !(fault && stops_at_fault); i++) {
        const ProgramNode *node = &program->node[i];
        int output = placed->stored_as[i] - 1;
        value[i] = output >= 0 && destination[output] ? destination[output]
                                                      : interpreter->registers + placed->offset[i];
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
    const PlacedProgram *placed = interpreter->placed;
    const Program *program = placed->program;
    char *value[MAX_NODES];
    char *destination[MAX_OUTPUTS] = {0};
    for (int i = 0; i < program->outputs && !program_folds(program); i++)
        destination[i] = strided_in_place(&interpreter->output[i], position, count);
    u32 fault = evaluate(interpreter, position, count, destination, value);
    for (int i = 0; i < program->outputs && !fault; i++) {
        const Output *output = &program->output[i];
        if (output->fold != FOLD_NONE) {
            Block a = {program->node[output->node].kind, value[output->node]};
            Block b = {a.kind, NULL};
            if (output->second != NO_NODE)
                b = (Block){program->node[output->second].kind, value[output->second]};
            fold_block(&interpreter->folding[i], position, count, a, b);
        } else if (value[output->node] != destination[i]) {
            strided_scatter(&interpreter->output[i], position, count, value[output->node]);
        }
    }
    return fault;
}

static bool goes_in_strips(const Interpreter *interpreter)
{
    return program_folds(interpreter->placed->program) && interpreter->launch->copies <= 1 &&
           interpreter->extents.inner > interpreter->placed->block;
}

static void set_up(Interpreter *interpreter, char *const buffer[BUFFER_COUNT])
{
    const PlacedProgram *placed = interpreter->placed;
    const Program *program = placed->program;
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
    if (program_folds(program) && !goes_in_strips(interpreter))
        memset(outputs + launch->output.offset, 0,
               (size_t)(launch_output_offset(launch, program, program->outputs) -
                        launch->output.offset));
    for (int i = 0; i < program->nodes; i++)
        if (program->node[i].op == OP_CONSTANT)
            copy_strided(interpreter->registers + placed->offset[i], 1, program->node[i].constant,
                         0, min64(shape_elements(&launch->size), placed->block),
                         kind_size(program->node[i].kind));
}

static void set_up_folds(Interpreter *interpreter)
{
    const HostProgram *compiled = interpreter->compiled;
    const PlacedProgram *placed = interpreter->placed;
    for (int i = 0; i < placed->program->outputs; i++) {
        Folding *folding = &interpreter->folding[i];
        *folding = (Folding){compiled->loops,
                             &placed->program->output[i],
                             interpreter->extents,
                             interpreter->output[i].first,
                             interpreter->registers + placed->lanes_offset + i * FOLD_LANE_BYTES,
                             .in_strips = goes_in_strips(interpreter)};
        const NarrowFold *narrow = &compiled->narrowed.fold[i];
        if (placed != &compiled->narrow || narrow->method == NARROW_NONE)
            continue;
        folding->narrow = narrow;
        memset(folding->lanes, 0, FOLD_LANE_BYTES);
        if (narrow->method == NARROW_ARGMAX) {
            folding->positions = &interpreter->input[narrow->position];
            folding->first_position = first_position(interpreter->launch, narrow->position);
        }
    }
}

/* Blocks that end with the rows find more of their inputs and outputs in place. */
static int next_count(const Interpreter *interpreter, int64_t position, int64_t block,
                      int64_t elements)
{
    const Shape *size = &interpreter->launch->size;
    int64_t count = min64(block, elements - position);
    if (program_folds(interpreter->placed->program))
        return (int)min64(count, fold_block_length(interpreter->extents, block));
    if (size->rank < 2)
        return (int)count;
    int64_t past_row = (position + count) % size->dim[size->rank - 1];
    return (int)(past_row < count ? count - past_row : count);
}

/* Returns the start of the first block that faults, or else the number of elements. */
static int64_t run_in_order(const Interpreter *interpreter)
{
    int64_t position = 0;
    int64_t elements = shape_elements(&interpreter->launch->size);
    for (int count; position < elements; position += count) {
        count = next_count(interpreter, position, interpreter->placed->block, elements);
        if (run_block(interpreter, position, count))
            break;
    }
    return position;
}

/* Returns 0 after a fault, since any row may have an earlier one; or else the number of elements.
 */
static int64_t run_in_strips(const Interpreter *interpreter)
{
    FoldExtents extents = interpreter->extents;
    int64_t run = extents.depth * extents.inner;
    int64_t block = interpreter->placed->block;
    for (int64_t first = 0; first < extents.outer * run; first += run)
        for (int64_t column = 0; column < extents.inner; column += block)
            for (int64_t at = first + column; at < first + run; at += extents.inner)
                if (run_block(interpreter, at, (int)min64(block, extents.inner - column)))
                    return 0;
    return extents.outer * run;
}

/* A narrow fold takes the first of equal values, so positions must rise in the order of the launch.
 * In columns they must also rise evenly. */
static bool positions_suit(const ProgramLaunch *launch, const View *positions, bool in_columns)
{
    int64_t reach = 0;
    for (int axis = launch->size.rank - 1; axis >= 0; axis--) {
        if (launch->output.stride[axis] != 0)
            continue;
        if (positions->stride[axis] <= reach || (in_columns && reach > 0))
            return false;
        reach += (launch->size.dim[axis] - 1) * positions->stride[axis];
    }
    return true;
}

static const PlacedProgram *program_for(const HostProgram *compiled, const ProgramLaunch *launch)
{
    const Narrowed *narrowed = &compiled->narrowed;
    bool in_columns = launch_fold_extents(launch).inner > 1;
    bool suits =
        compiled->narrow.program && launch->copies <= 1 && !(narrowed->needs_runs && in_columns);
    for (int i = 0; suits && i < narrowed->program.outputs; i++)
        suits = narrowed->fold[i].method != NARROW_ARGMAX ||
                positions_suit(launch, &launch->input[narrowed->fold[i].position], in_columns);
    return suits ? &compiled->narrow : &compiled->original;
}

/* Goes over the elements again singly, from `position` on. */
static Outcome find_fault(Interpreter *interpreter, char *const buffer[BUFFER_COUNT],
                          int64_t position)
{
    const ProgramLaunch *launch = interpreter->launch;
    interpreter->placed = &interpreter->compiled->original;
    set_up(interpreter, buffer);
    char *value[MAX_NODES];
    char *const nowhere[MAX_OUTPUTS] = {0};
    u32 fault = FAULT_NONE;
    for (int64_t elements = shape_elements(&launch->size); !fault && position < elements;)
        fault = evaluate(interpreter, position++, 1, nowhere, value);
    assert(fault);
    return (Outcome){.fault = fault,
                     .fault_position =
                         strided_offset(&launch->size, launch->place.stride, position - 1)};
}

Outcome host_launch(const HostProgram *compiled, const ProgramLaunch *launch,
                    char *const buffer[BUFFER_COUNT], void *registers)
{
    Interpreter interpreter = {.compiled = compiled,
                               .placed = program_for(compiled, launch),
                               .launch = launch,
                               .registers = registers,
                               .extents = launch_fold_extents(launch)};
    set_up(&interpreter, buffer);
    if (program_folds(interpreter.placed->program))
        set_up_folds(&interpreter);
    int64_t reached =
        goes_in_strips(&interpreter) ? run_in_strips(&interpreter) : run_in_order(&interpreter);
    return reached < shape_elements(&launch->size) ? find_fault(&interpreter, buffer, reached)
                                                   : (Outcome){0};
}
