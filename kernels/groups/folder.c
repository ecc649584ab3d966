#include "kernels/groups/folder.h"

#include "core/sizes.h"

/* Rows of so many values go through the vector loops. */
enum { SHORTEST_VECTOR_ROW = 12 };

/* An update waits for the one before it in its group. So several columns of states take turns, and
 * so do distant parts of the depth. */
enum { COLUMNS = 4, PARTS_OF_COLUMNS = 2, PARTS_OF_ONE = 4 };

/* Parts that lay a multiple of a page apart would share a few sets of the cache. */
enum { SKEW = 40, SHORTEST_SKEWED_PART = 16 * SKEW };

typedef struct {
    States states;
    const int32_t *label;
    const void *a, *b;
    int64_t row;  /* of states */
    int64_t step; /* from one of a column's values to the next */
    int64_t depth;
    int64_t column, start[COLUMNS]; /* the first, and where each one's values start */
} Scattering;

/* Takes one column, or COLUMNS. */
typedef void Scatter(const Scattering *job, int columns);

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 8")

/* The types are pasted into declarations, where they cannot be parenthesised. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define SCATTER(name, cost, Value, Word, words)                                                    \
    INLINE void put_##name(const Scattering *job, int columns, int64_t i)                          \
    {                                                                                              \
        int64_t label = job->label[i];                                                             \
        if (label < 0)                                                                             \
            return;                                                                                \
        Word *first = (Word *)job->states.first + job->column + label * job->row;                  \
        Word s[COLUMNS][words];                                                                    \
        UNROLLED for (int k = 0; k < columns; k++)                                                 \
        {                                                                                          \
            int64_t at = job->start[k] + i * job->step;                                            \
            UNROLLED for (int w = 0; w < words; w++) s[k][w] = first[w * job->states.plane + k];   \
            name##_add(s[k], ((const Value *)job->a)[at], ((const Value *)job->b)[at]);            \
        }                                                                                          \
        UNROLLED for (int w = 0; w < words; w++)                                                   \
        {                                                                                          \
            UNROLLED for (int k = 0; k < columns; k++) first[w * job->states.plane + k] = s[k][w]; \
        }                                                                                          \
    }                                                                                              \
    INLINE void sweep_##name(Scattering job, int columns, int parts)                               \
    {                                                                                              \
        int64_t part = job.depth / parts;                                                          \
        part -= part >= SHORTEST_SKEWED_PART ? SKEW : 0;                                           \
        for (int64_t i = 0; i < part; i++) {                                                       \
            UNROLLED for (int k = 0; k < parts; k++) put_##name(&job, columns, k *part + i);       \
        }                                                                                          \
        for (int64_t i = parts * part; i < job.depth; i++)                                         \
            put_##name(&job, columns, i);                                                          \
    }                                                                                              \
    static void scatter_##name(const Scattering *job, int columns)                                 \
    {                                                                                              \
        if (columns == COLUMNS)                                                                    \
            sweep_##name(*job, COLUMNS, PARTS_OF_COLUMNS);                                         \
        else                                                                                       \
            sweep_##name(*job, 1, PARTS_OF_ONE);                                                   \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
FOLDS(SCATTER)

#define SCATTER_ROW(name, ...) [FOLD_##name] = scatter_##name,
static Scatter *const SCATTERS[FOLD_KINDS] = {FOLDS(SCATTER_ROW)};

#define VALUE_BYTES_ROW(name, cost, Value, ...) [FOLD_##name] = sizeof(Value),
static const int VALUE_BYTES[FOLD_KINDS] = {FOLDS(VALUE_BYTES_ROW)};

static void scatter_columns(Scatter *scatter, Scattering job)
{
    for (int columns; job.column < job.row; job.column += columns) {
        columns = job.column + COLUMNS <= job.row ? COLUMNS : 1;
        for (int64_t k = 0, column = job.column; k < columns; k++, column++)
            job.start[k] = column / job.step * job.depth * job.step + column % job.step;
        scatter(&job, columns);
    }
}

static void add_rows(const Output *output, const Scattering *job, FoldExtents extents)
{
    const Loops *loops = loops_for_this_machine();
    for (int64_t outer = 0; outer < extents.outer; outer++) {
        for (int64_t first = 0, end = 0; first < extents.depth; first = end) {
            int64_t label = job->label[first];
            while (end < extents.depth && job->label[end] == label)
                end++;
            if (label < 0)
                continue;
            int64_t value =
                (outer * extents.depth + first) * extents.inner * VALUE_BYTES[output->fold];
            int64_t state = (label * job->row + outer * extents.inner) * kind_size(output->word);
            loops->add[output->fold]((States){(char *)job->states.first + state, job->states.plane},
                                     (const char *)job->a + value, (const char *)job->b + value,
                                     (int)extents.inner, (int)(end - first));
        }
    }
}

void group_fold(const Output *output, States states, FoldExtents extents, const int32_t *label,
                const void *a, const void *b)
{
    Scattering job = {
        states, label, a, b, extents.outer * extents.inner, extents.inner, .depth = extents.depth};
    if (extents.inner >= SHORTEST_VECTOR_ROW)
        add_rows(output, &job, extents);
    else
        scatter_columns(SCATTERS[output->fold], job);
}

void group_count(int64_t *members, const int32_t *label, int64_t depth)
{
    for (int64_t i = 0; i < depth; i++)
        if (label[i] >= 0)
            members[label[i]]++;
}

static void run(const Routine *routine, const RoutineLaunch *launch, void *const *data)
{
    const GroupFolder *self = (const GroupFolder *)routine;
    const int64_t *argument = launch->argument;
    FoldExtents extents = {argument[GROUP_OUTER], argument[GROUP_DEPTH], argument[GROUP_INNER]};
    if (argument[GROUP_FOLD] == COUNT_MEMBERS) {
        memset(data[GROUP_STATES], 0, (size_t)self->groups * sizeof(int64_t));
        group_count(data[GROUP_STATES], data[GROUP_LABELS], extents.depth);
        return;
    }
    const Output *output = &self->folding->output[argument[GROUP_FOLD]];
    States states = {data[GROUP_STATES], self->groups * extents.outer * extents.inner};
    memset(states.first, 0, (size_t)(states.plane * output->words * kind_size(output->word)));
    group_fold(output, states, extents, data[GROUP_LABELS], data[GROUP_VALUES],
               data[GROUP_SECOND_VALUES]);
}

void group_folder_init(GroupFolder *folder, const Program *folding, int64_t groups)
{
    static const RoutineOps OPS = {run, group_folder_build, group_folder_queue,
                                   .trial = group_folder_trial};
    *folder = (GroupFolder){{.ops = &OPS, .notes = "folds by labels"}, folding, groups};
    program_add_needs(folding, &folder->base.needs);
}
