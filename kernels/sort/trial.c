#include "core/sizes.h"
#include "kernels/opencl/routine_trial.h"
#include "kernels/sort/sort.h"

/* Lines of 1, 2, 4 or 8 bytes that sort as the rule says. */
static DType dtype_of(const SortRule *rule)
{
    return dtype_from_kind((char)(rule->infinity ? 'f' : rule->sign ? 'i' : 'u'), (int)rule->size);
}

/* Their positions rise along each line, as in the runs that a long argsort merges. */
static void fill_pairs(Trial *trial, u64 *word, int64_t count, bool is_wide)
{
    for (int64_t i = 0; i < count; i++) {
        u64 key = trial_random(trial) % 1000;
        if (is_wide)
            *word++ = key << 50;
        *word++ = (is_wide ? 0 : key << 50) | (u64)i;
    }
}

bool sort_trial(const Routine *routine, RoutineTrial *trial)
{
    enum { SHORT_LINE = 45 };
    Sorter twin = *(const Sorter *)routine;
    const SortRule *rule = &twin.rule;
    twin.axis = 1;
    Shape shape =
        twin.merges ? (Shape){3, {1, SORT_TILE + SHORT_LINE, 1}} : (Shape){3, {2, SHORT_LINE, 3}};
    void *input = routine_trial_array(trial, SORT_INPUT, shape, rule->size);
    if (!input)
        return false;
    if (rule->takes_pairs)
        fill_pairs(trial->trial, input, shape_elements(&shape), rule->size > sizeof(u64));
    else
        trial_fill(trial->trial, input, shape_elements(&shape), dtype_of(rule), VALUES_ANY);
    return routine_trial_array(trial, SORT_OUTPUT, shape, rule->result_size) &&
           routine_trial_exactly(trial, &twin.base);
}
