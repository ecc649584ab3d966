#include "kernels/opencl/sweep.h"

#include "core/sizes.h"

#include <assert.h>

enum { MAX_WORDS = 3 + MAX_RANK + (MAX_INPUTS + 1) * (MAX_RANK + 1) + 2 * MAX_NODES };

static int literal_words(const Node *node)
{
    return node->op == OP_CONSTANT ? (int)divide_up(kind_size(node->kind), sizeof(uint64_t)) : 0;
}

static void add_literal(Text *source, Kind kind, int word)
{
    if (kind == KIND_Wide)
        text_printf(source, "make_wide(sweep.literal[%d], sweep.literal[%d])", word, word + 1);
    else if (kind == KIND_f32)
        text_printf(source, "as_float((u32)sweep.literal[%d])", word);
    else
        text_printf(source, "%s(sweep.literal[%d])", kind == KIND_f64 ? "as_double" : "", word);
}

/* Defines EVALUATE, and returns the number of literal words that it reads. */
static int add_statements(Text *source, const Program *program)
{
    int words = 0;
    text_add(source, "#define EVALUATE");
    for (int i = 0; i < program->nodes; i++) {
        const Node *node = &program->node[i];
        const Instruction *instruction = instruction_of(node->op);
        text_printf(source, " \\\n    %s v%d = ", kind_name(node->kind), i);
        if (node->op == OP_INPUT) {
            text_printf(source, "input%d[at[%d]]", node->argument[0], node->argument[0]);
        } else if (node->op == OP_CONSTANT) {
            add_literal(source, node->kind, words);
        } else {
            text_printf(source, "%s(&check", instruction->function);
            for (int argument = 0; argument < instruction->arguments; argument++)
                text_printf(source, ", v%d", node->argument[argument]);
            text_add(source, ")");
        }
        text_add(source, ";");
        words += literal_words(node);
    }
    return words;
}

static void generate(Text *source, const SweepKernel *kernel)
{
    const Program *program = kernel->program;
    text_add(source, cl_arithmetic);
    int words = add_statements(source, program);
    text_add(source, "\n#define INPUT_PARAMETERS");
    for (int i = 0; i < program->inputs; i++)
        text_printf(source, " , global const %s *input%d", kind_name(program->input_kind[i]), i);
    text_printf(source,
                "\n#define INPUTS %d\n#define LITERAL_WORDS %d\n#define RANK %d\n#define GROUP %d\n"
                "#define SUM_WORDS %d\n#define RESULT_TYPE %s\n#define RESULT v%d\n"
                "#define FACTOR v%d\n%s",
                program->inputs, words, kernel->rank, (int)kernel->group_items, program->sum_words,
                kind_name(program_result_kind(program)), program->result, program->factor,
                cl_sweep);
}

bool sweep_kernel_build(SweepKernel *kernel, const Runtime *runtime, const Program *program,
                        int rank, Error *error)
{
    const Device *device = &runtime->device;
    *kernel = (SweepKernel){.program = program, .rank = (int)max64(rank, 1), .group_items = 256};
    if (program->sum_words) {
        /* Each work-item clears and hands over a whole sum, so long sums get fewer of them. */
        kernel->group_items = device->is_cpu ? 1 : program->sum_words > 32 ? 64 : 128;
        kernel->sum_groups = device->compute_units * (device->is_cpu ? 4 : 1);
    }
    kernel->group_items = min64(kernel->group_items, device->max_work_group);
    Text source = {0};
    generate(&source, kernel);
    const KernelSlot slots[] = {{"run_sweep", &kernel->kernel}, {NULL, NULL}};
    return runtime_build(runtime, &source, NULL, slots, error);
}

/* Lays out the Sweep structure of cl/sweep.cl, and returns its length in words. */
static size_t pack_sweep(const SweepKernel *kernel, const Sweep *sweep, int64_t *words)
{
    const Program *program = kernel->program;
    int padding = kernel->rank - sweep->size.rank;
    assert(padding >= 0);
    int64_t *next = words;
    *next++ = shape_elements(&sweep->size);
    *next++ = program->overflow;
    for (int axis = -padding; axis < sweep->size.rank; axis++)
        *next++ = axis < 0 ? 1 : sweep->size.dim[axis];
    for (int i = 0; i < program->inputs; i++)
        *next++ = sweep->input[i].offset / kind_size(program->input_kind[i]);
    *next++ = (sweep->output.offset + (sweep->output.buffer == BUFFER_OUTPUT ? STATUS_BYTES : 0)) /
              kind_size(program->sum_words ? KIND_i64 : program_result_kind(program));
    for (int i = 0; i <= program->inputs; i++) {
        const View *view = i < program->inputs ? &sweep->input[i] : &sweep->output;
        for (int axis = -padding; axis < sweep->size.rank; axis++)
            *next++ = axis < 0 ? 0 : view->stride[axis];
    }
    for (int i = 0; i < program->nodes; i++)
        for (int word = 0; word < literal_words(&program->node[i]); word++)
            *next++ = (int64_t)program->node[i].constant[word];
    *next++ = 0; /* C has no empty arrays, so the literals have a spare word */
    return (size_t)(next - words);
}

bool sweep_kernel_launch(const SweepKernel *kernel, const Sweep *sweep,
                         const cl_mem buffer[BUFFER_COUNT], Chain *chain, Error *error)
{
    enum { FIXED = 3 };
    int64_t words[MAX_WORDS];
    Argument arguments[FIXED + MAX_INPUTS + 1] = {
        {pack_sweep(kernel, sweep, words) * sizeof words[0], words},
        BUFFER_ARGUMENT(buffer[BUFFER_OUTPUT]),
        BUFFER_ARGUMENT(buffer[sweep->output.buffer]),
    };
    for (int i = 0; i < kernel->program->inputs; i++)
        arguments[FIXED + i] = (Argument)BUFFER_ARGUMENT(buffer[sweep->input[i].buffer]);
    int64_t groups = kernel->sum_groups
                         ? kernel->sum_groups
                         : divide_up(shape_elements(&sweep->size), kernel->group_items);
    return chain_launch(chain, kernel->kernel, (Grid){{groups}, .items = kernel->group_items},
                        arguments, error);
}
