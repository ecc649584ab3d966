#include "kernels/opencl/launch.h"

#include "core/sizes.h"

#include <assert.h>
#include <inttypes.h>

/* A kernel's arguments may be limited to 1 KiB, so further constants go into its text. */
enum { MOST_LITERAL_WORDS = 48 };
enum {
    MAX_WORDS = 9 + MAX_INPUTS + (MAX_INPUTS + 3) * MAX_RANK + MAX_OUTPUTS + MOST_LITERAL_WORDS
};
enum { GPU_GROUP = 256, CPU_FOLDING_GROUP = 4, FOLDING_LOCAL_WORDS = 3072, STEPS_PER_ITEM = 4 };
enum { MOST_COUNTERS_AT_ONCE = 16 };

static int literal_words(const ProgramNode *node)
{
    return node->op == OP_CONSTANT ? (int)divide_up(kind_size(node->kind), sizeof(uint64_t)) : 0;
}

static void add_literal(Text *source, const ProgramNode *node, int first_word)
{
    static const char *const CONVERSION[KIND_COUNT] = {[KIND_Wide] = "make_wide(",
                                                       [KIND_Pair] = "make_pair(",
                                                       [KIND_f32] = "as_float((u32)",
                                                       [KIND_f64] = "as_double("};
    text_add(source, CONVERSION[node->kind] ? CONVERSION[node->kind] : "(");
    for (int word = 0; word < literal_words(node); word++) {
        text_add(source, word ? ", " : "");
        if (first_word + word < MOST_LITERAL_WORDS)
            text_printf(source, "launch.literal[%d]", first_word + word);
        else
            text_printf(source, "0x%" PRIx64 "UL", node->constant[word]);
    }
    text_add(source, ")");
}

/* Defines EVALUATE, and returns the number of literal words that it reads. */
static int add_statements(Text *source, const Program *program)
{
    int words = 0;
    text_add(source, "#define EVALUATE");
    for (int i = 0; i < program->nodes; i++) {
        const ProgramNode *node = &program->node[i];
        const Instruction *instruction = instruction_of(node->op);
        text_printf(source, " \\\n    %s v%d = ", kind_name(node->kind), i);
        if (node->op == OP_INPUT) {
            text_printf(source, "input%d[at[%d]]", node->argument[0], node->argument[0]);
        } else if (node->op == OP_POSITION) {
            text_printf(source, "at[%d]", node->argument[0]);
        } else if (node->op == OP_CONSTANT) {
            add_literal(source, node, words);
        } else {
            text_printf(source, "%s(&check", instruction->function);
            for (int argument = 0; argument < instruction->arguments; argument++)
                text_printf(source, ", v%d", node->argument[argument]);
            text_add(source, ")");
        }
        text_add(source, ";");
        words += literal_words(node);
    }
    return (int)min64(words, MOST_LITERAL_WORDS);
}

static void add_value(Text *source, const Program *program, const Output *output, int node)
{
    if (output->fold != FOLD_EXACT)
        text_printf(source, ", v%d", node == NO_NODE ? output->node : node);
    else if (node == NO_NODE)
        text_add(source, ", unpack_i64(1)");
    else
        text_printf(source, ", unpack_%s(v%d)", kind_name(program->node[node].kind), node);
}

/* Defines `list`(X) as X(number, fold, word, words, a, b) for the outputs with these folds. */
static void add_output_list(Text *source, const Program *program, const char *list, Fold first,
                            Fold last)
{
    text_printf(source, "\n#define %s(X)", list);
    for (int i = 0; i < program->outputs; i++) {
        const Output *output = &program->output[i];
        if (output->fold < first || output->fold > last)
            continue;
        text_printf(source, " X(%d, %s, %s, %d", i, first ? fold_shape(output->fold)->name : "none",
                    kind_name(output->word), output->words);
        add_value(source, program, output, output->node);
        add_value(source, program, output, output->second);
        text_add(source, ")");
    }
}

static int count_words(const Program *program, bool of_counters)
{
    int words = 0;
    for (int i = 0; i < program->outputs; i++)
        if ((program->output[i].fold >= FOLD_EXACT) == of_counters)
            words += program->output[i].words;
    return words;
}

/* How many of each work-item's counters are in local memory at a time. */
static int counters_at_once(const Program *program)
{
    return count_words(program, true) > 0 ? MOST_COUNTERS_AT_ONCE : 0;
}

static void generate(Text *source, const ProgramKernel *kernel, const Runtime *runtime)
{
    const Program *program = kernel->program;
    runtime_add_instructions(runtime, source);
    int words = add_statements(source, program);
    text_add(source, "\n#define INPUT_PARAMETERS");
    for (int i = 0; i < program->inputs; i++)
        if (!program->input[i].is_position)
            text_printf(source, " , global const %s *input%d", kind_name(program->input[i].kind),
                        i);
    add_output_list(source, program, "STORES", FOLD_NONE, FOLD_NONE);
    add_output_list(source, program, "STATE_FOLDS", FOLD_NONE + 1, FOLD_EXACT - 1);
    add_output_list(source, program, "COUNTER_FOLDS", FOLD_EXACT, FOLD_TALLY);
    text_printf(source,
                "\n#define INPUTS %d\n#define OUTPUTS %d\n#define LITERAL_WORDS %d\n"
                "#define RANK %d\n#define GROUP %d\n#define FOLD_WORDS %d\n"
                "#define COUNTERS_AT_ONCE %d\n%s%s",
                program->inputs, program->outputs, words, kernel->rank, (int)kernel->group_items,
                count_words(program, false), counters_at_once(program), cl_launch,
                program_folds(program) ? cl_launch_fold : cl_launch_store);
}

/* Of the two arrays in cl/launch_fold.cl. */
static int64_t local_bytes(const Program *program, int64_t items)
{
    int64_t words = count_words(program, false) * items + counters_at_once(program) * (items + 1);
    return program_folds(program) ? words * (int64_t)sizeof(uint64_t) : 0;
}

/* A power of two. */
static int64_t choose_group(const Device *device, const Program *program)
{
    int64_t most = device->max_work_group;
    if (program_folds(program)) {
        /* Each work-item clears and hands over all its counters, so many get fewer of them. */
        int counters = count_words(program, true);
        most = min64(most, device->is_cpu  ? CPU_FOLDING_GROUP
                           : counters > 32 ? GPU_GROUP / 4
                           : counters > 0  ? GPU_GROUP / 2
                                           : GPU_GROUP);
        most = min64(most, FOLDING_LOCAL_WORDS / (count_words(program, false) + 1));
    }
    int64_t items = GPU_GROUP;
    while (items > 1 && (items > most || local_bytes(program, items) > device->local_memory))
        items /= 2;
    return items;
}

bool program_kernel_build(ProgramKernel *kernel, const Runtime *runtime, const Program *program,
                          int rank, Error *error)
{
    *kernel = (ProgramKernel){.program = program,
                              .rank = (int)max64(rank, 1),
                              .group_items = choose_group(&runtime->device, program)};
    const KernelSlot slots[] = {{"run_program", &kernel->kernel}, {NULL, NULL}};
    /* Only the built kernel tells what its registers allow, and what the driver adds to it. */
    for (; kernel->group_items > 0; kernel->group_items /= 2) {
        Text source = {0};
        generate(&source, kernel, runtime);
        kernel->fingerprint = fingerprint_of(&source);
        /* Each rule takes its own way through the kernel, and so needs its own trial. */
        digest_add(&kernel->fingerprint, &program->overflow, sizeof program->overflow);
        if (!runtime_build(runtime, &source, NULL, slots, error))
            return false;
        if (kernel_fits(runtime, kernel->kernel, kernel->group_items))
            return true;
        release_kernel(kernel->kernel);
        kernel->kernel = NULL;
    }
    return fail(error, ERROR_UNAVAILABLE, "%s has too little local memory; try --device host",
                runtime->device.name);
}

/* The results that a work-group takes. */
static int64_t choose_across(const ProgramKernel *kernel, FoldExtents extents)
{
    int64_t across = kernel->group_items;
    int64_t results = extents.outer * extents.inner;
    /* Along the depth, work-items pay if it is the fastest axis, or else there are few results. */
    while (across > 1 && (across / 2 >= results ||
                          (extents.inner < across &&
                           kernel->group_items / across * STEPS_PER_ITEM < extents.depth)))
        across /= 2;
    return across;
}

/* Lays out the ProgramLaunch structure of cl/launch.cl, and returns its length in words. */
static size_t pack_launch(const ProgramKernel *kernel, const ProgramLaunch *launch, int number,
                          int merged, int64_t *words)
{
    const Program *program = kernel->program;
    int padding = kernel->rank - launch->size.rank;
    assert(padding >= 0);
    FoldExtents extents = launch_fold_extents(launch);
    const int64_t head[] = {number,        program->overflow, extents.outer,
                            extents.depth, extents.inner,     choose_across(kernel, extents),
                            merged};
    memcpy(words, head, sizeof head);
    int64_t *next = words + COUNT_OF(head);
    for (int axis = -padding; axis < launch->size.rank; axis++)
        *next++ = axis < 0 ? 1 : launch->size.dim[axis];
    for (int i = 0; i < program->inputs; i++)
        *next++ = launch->input[i].offset / kind_size(program->input[i].kind);
    *next++ = 0; /* C has no empty arrays, so the offsets and the literals have a spare word */
    for (int i = 0; i < program->inputs + 2; i++) {
        const View *last = i == program->inputs ? &launch->output : &launch->place;
        const View *view = i < program->inputs ? &launch->input[i] : last;
        for (int axis = -padding; axis < launch->size.rank; axis++)
            *next++ = axis < 0 ? 0 : view->stride[axis];
    }
    for (int i = 0; i < program->outputs; i++)
        *next++ = device_offset(launch->output.buffer, launch_output_offset(launch, program, i));
    const int64_t *end = next + MOST_LITERAL_WORDS;
    for (int i = 0; i < program->nodes; i++)
        for (int word = 0; word < literal_words(&program->node[i]) && next < end; word++)
            *next++ = (int64_t)program->node[i].constant[word];
    *next++ = 0;
    return (size_t)(next - words);
}

static bool queue(const ProgramKernel *kernel, const ProgramLaunch *launch, int number, int merged,
                  const cl_mem buffer[BUFFER_COUNT], Chain *chain, Error *error)
{
    enum { FIXED = 3 };
    const Program *program = kernel->program;
    int64_t words[MAX_WORDS];
    Argument arguments[FIXED + MAX_INPUTS + 1] = {
        {pack_launch(kernel, launch, number, merged, words) * sizeof words[0], words},
        BUFFER_ARGUMENT(buffer[BUFFER_OUTPUT]),
        BUFFER_ARGUMENT(buffer[launch->output.buffer]),
    };
    for (int i = 0, next = FIXED; i < program->inputs; i++)
        if (!program->input[i].is_position)
            arguments[next++] = (Argument)BUFFER_ARGUMENT(buffer[launch->input[i].buffer]);
    FoldExtents extents = launch_fold_extents(launch);
    int64_t across = program_folds(program) ? choose_across(kernel, extents) : kernel->group_items;
    Grid grid = {{divide_up(extents.outer * extents.inner, across), merged ? 1 : launch->copies},
                 .items = kernel->group_items};
    return chain_launch(chain, kernel->kernel, grid, arguments, error);
}

bool program_kernel_launch(const ProgramKernel *kernel, const ProgramLaunch *launch, int number,
                           const cl_mem buffer[BUFFER_COUNT], Chain *chain, Error *error)
{
    return queue(kernel, launch, number, 0, buffer, chain, error) &&
           (!launch->merges_copies ||
            queue(kernel, launch, number, launch->copies, buffer, chain, error));
}
