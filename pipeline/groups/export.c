#include "core/sizes.h"
#include "core/strided.h"
#include "pipeline/groups/parts.h"
#include "pipeline/pass/shapes.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void name_reduction(char *text, size_t capacity, const ReductionRule *rule, DType dtype)
{
    snprintf(text, capacity, " for %s%s%s%s by groups, ddof ", rule->is_weighted ? "weighted " : "",
             rule->skips_nan ? "nan" : "", stored_reducer_name(rule->reducer),
             dtype ? " in float64" : "");
}

void group_arrays_describe(GroupArrays *arrays, const GroupJob *job, const GroupPrograms *code,
                           const Box *place, int64_t depth)
{
    StatesForm form[MOST_STATE_ARRAYS + 1];
    *arrays = (GroupArrays){.count = states_forms(&code->state, &code->folding, form)};
    if (code->needs_members)
        form[arrays->count++] =
            (StatesForm){"members", "count", DTYPE_INT64, 1, code->folding.outputs};
    char reduction[64];
    name_reduction(reduction, sizeof reduction, &job->rule, job->dtype);
    for (int i = 0; i < arrays->count; i++) {
        PartArray *array = &arrays->array[i];
        *array = (PartArray){.word = form[i].word, .words = form[i].words, .place = *place};
        snprintf(array->name, sizeof array->name, GROUPS_OPERAND "_%s", form[i].name);
        snprintf(array->meaning, sizeof array->meaning, "%.64s%s%.17g over %" PRId64,
                 form[i].meaning, reduction, job->rule.ddof, depth);
        arrays->fold[i] = form[i].output;
    }
}

bool group_arrays_recall(const char *meaning, GroupJob *job, int64_t *depth)
{
    static const char OVER[] = " over ";
    job->rule = (ReductionRule){.skips_nan = strstr(meaning, " nan") != NULL,
                                .is_weighted = strstr(meaning, " weighted ") != NULL};
    job->dtype = strstr(meaning, " in float64") ? DTYPE_FLOAT64 : DTYPE_NONE;
    Reducer last = job->rule.is_weighted ? REDUCER_STD : REDUCER_COUNT_NONZERO;
    for (Reducer reducer = job->rule.is_weighted ? REDUCER_MEAN : REDUCER_SUM; reducer <= last;
         reducer++) {
        char reduction[64];
        job->rule.reducer = reducer;
        name_reduction(reduction, sizeof reduction, &job->rule, job->dtype);
        const char *found = strstr(meaning, reduction);
        if (!found)
            continue;
        char *rest;
        job->rule.ddof = strtod(found + strlen(reduction), &rest);
        return strncmp(rest, OVER, strlen(OVER)) == 0 && parse_count(rest + strlen(OVER), depth);
    }
    return false;
}

/* Of known labels, only the groups from the least to the greatest are stored. */
static Box stored_results(const GroupJob *job)
{
    Box share = {.size = job->shape};
    memcpy(share.start, job->values.origin, sizeof share.start);
    int64_t lowest = job->known ? job->groups - 1 : 0;
    int64_t highest = job->known ? -1 : job->groups - 1;
    for (int64_t i = job->known ? shape_depth(&job->shape, job->reduced) : 0; i-- > 0;) {
        lowest = job->known[i] < 0 ? lowest : min64(lowest, job->known[i]);
        highest = max64(highest, job->known[i]);
    }
    return group_results_box(job->reduced, &share, lowest, max64(highest - lowest + 1, 1));
}

bool group_export_open(GroupArrays *arrays, const GroupJob *job, const GroupPrograms *code,
                       Sink *part, Error *error)
{
    Box place = stored_results(job);
    group_arrays_describe(arrays, job, code, &place, shape_depth(&job->whole, job->reduced));
    for (int i = 0; i < arrays->count; i++) {
        PartArray *array = &arrays->array[i];
        array->covered = (uint64_t)shape_elements(&job->shape) * (uint64_t)job->groups;
        if (!(arrays->sink[i] = part_add_array(part, array, NULL, error)))
            return false;
        /* From here on it counts from the share's start. */
        for (int axis = 0; axis < place.size.rank; axis++)
            array->place.start[axis] *= axis == __builtin_ctz(job->reduced);
    }
    return true;
}

bool group_export_write(const GroupArrays *arrays, const GroupPrograms *code, int number, Box box,
                        const void *first, const int64_t *stride, Error *error)
{
    const PartArray *array = &arrays->array[number];
    int fold = arrays->fold[number];
    Output output = fold < code->folding.outputs
                        ? code->folding.output[fold]
                        : (Output){FOLD_count, .word = KIND_i64, .words = 1};
    int size = kind_size(output.word);
    Box shared;
    if (!box_overlap(&box, &array->place, &shared))
        return true;
    char *from = (char *)first;
    for (int axis = 0; axis < box.size.rank; axis++)
        from += (shared.start[axis] - box.start[axis]) * stride[axis] * size;
    int64_t count = shape_elements(&shared.size);
    char *stored = allocate((size_t)(count * array->words * size), error);
    if (!stored)
        return false;
    Shape words = part_box_with_words(&shared, output.words).size;
    int64_t dense[MAX_RANK];
    shape_strides(&words, dense);
    strided_copy(&(Strided){stored, &words, dense, size}, &(Strided){from, &words, stride, size});
    states_make_storable(&output, stored, count);
    box = box_counted_from(&shared, &array->place);
    bool written =
        sink_write(arrays->sink[number], &(WriteRequest){.box = &box, .data = stored}, error);
    free(stored);
    return written;
}

bool group_export_close(GroupArrays *arrays, bool done, Error *error)
{
    for (int i = 0; i < arrays->count; i++) {
        done = done && sink_commit(arrays->sink[i], error);
        sink_close(arrays->sink[i]);
    }
    return done;
}
