#include "kernels/groups/folder.h"

#include "core/sizes.h"

/* Rows of so many values go through the vector loops. */
enum { SHORTEST_VECTOR_ROW = 12 };

/* An update waits for the one before it in its group, so this many runs of values take turns. */
enum { STREAMS = 4 };

/* A run of values, and the column of states that they go to. */
typedef struct {
    int64_t label, value, state; /* where each starts */
} Stream;

typedef struct {
    States states;
    const int32_t *label;
    const void *a, *b;
    int64_t row;  /* of states */
    int64_t step; /* from one of a stream's values to the next */
} Scattering;

/* Takes `count` values from each of one stream, or of STREAMS. */
typedef void Scatter(const Scattering *job, const Stream *stream, int streams, int64_t count);

/* The types are pasted into declarations, where they cannot be parenthesised. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define SCATTER(name, cost, Value, Word, words)                                               \
    static inline void put_##name(Scattering job, Stream stream, int64_t label, int64_t i)    \
    {                                                                                         \
        Word *first = (Word *)job.states.first + stream.state + label * job.row;              \
        int64_t at = stream.value + i * job.step;                                             \
        Word s[words];                                                                        \
        _Pragma("GCC unroll 8") for (int w = 0; w < words; w++) s[w] =                        \
            first[w * job.states.plane];                                                      \
        name##_add(s, ((const Value *)job.a)[at], ((const Value *)job.b)[at]);                \
        _Pragma("GCC unroll 8") for (int w = 0; w < words; w++) first[w * job.states.plane] = \
            s[w];                                                                             \
    }                                                                                         \
    static void scatter_##name(const Scattering *given, const Stream *from, int streams,      \
                               int64_t count)                                                 \
    {                                                                                         \
        Scattering job = *given;                                                              \
        Stream own[STREAMS];                                                                  \
        for (int k = 0; k < STREAMS; k++)                                                     \
            own[k] = from[k % streams];                                                       \
        bool shares_labels = streams > 1 && own[0].label == own[1].label;                     \
        for (int64_t i = 0; streams == 1 && i < count; i++)                                   \
            if (job.label[own[0].label + i] >= 0)                                             \
                put_##name(job, own[0], job.label[own[0].label + i], i);                      \
        for (int64_t i = 0; shares_labels && i < count; i++) {                                \
            int64_t label = job.label[own[0].label + i];                                      \
            if (label >= 0)                                                                   \
                _Pragma("GCC unroll 4") for (int k = 0; k < STREAMS; k++)                     \
                    put_##name(job, (Stream){0, own[k].value, own[0].state + k}, label, i);   \
        }                                                                                     \
        for (int64_t i = 0; streams > 1 && !shares_labels && i < count; i++)                  \
            _Pragma("GCC unroll 4") for (int k = 0; k < STREAMS; k++)                         \
            {                                                                                 \
                int64_t label = job.label[own[k].label + i];                                  \
                if (label >= 0)                                                               \
                    put_##name(job, (Stream){0, own[k].value, own[0].state}, label, i);       \
            }                                                                                 \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
FOLDS(SCATTER)

#define SCATTER_ROW(name, ...) [FOLD_##name] = scatter_##name,
static Scatter *const SCATTERS[FOLD_KINDS] = {FOLDS(SCATTER_ROW)};

#define VALUE_BYTES_ROW(name, cost, Value, ...) [FOLD_##name] = sizeof(Value),
static const int VALUE_BYTES[FOLD_KINDS] = {FOLDS(VALUE_BYTES_ROW)};

static Stream column_stream(FoldExtents extents, int64_t column)
{
    return (Stream){
        0, column / extents.inner * extents.depth * extents.inner + column % extents.inner, column};
}

/* Neighbouring columns take turns, or else the parts of one. */
static void scatter_columns(Scatter *scatter, const Scattering *job, FoldExtents extents)
{
    Stream stream[STREAMS + 1];
    int64_t column = 0;
    for (; column + STREAMS <= job->row; column += STREAMS) {
        for (int k = 0; k < STREAMS; k++)
            stream[k] = column_stream(extents, column + k);
        scatter(job, stream, STREAMS, extents.depth);
    }
    int64_t part = extents.depth / STREAMS;
    for (; column < job->row; column++) {
        for (int k = 0; k <= STREAMS; k++) {
            stream[k] = column_stream(extents, column);
            stream[k].label = k * part;
            stream[k].value += k * part * job->step;
        }
        scatter(job, stream, STREAMS, part);
        scatter(job, stream + STREAMS, 1, extents.depth % STREAMS);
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
    Scattering job = {states, label, a, b, extents.outer * extents.inner, extents.inner};
    if (extents.inner >= SHORTEST_VECTOR_ROW)
        add_rows(output, &job, extents);
    else
        scatter_columns(SCATTERS[output->fold], &job, extents);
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
    static const RoutineOps OPS = {run, group_folder_build, group_folder_queue};
    *folder = (GroupFolder){{.ops = &OPS, .notes = "folds by labels"}, folding, groups};
    program_add_needs(folding, &folder->base.needs);
}
