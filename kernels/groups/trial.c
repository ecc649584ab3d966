#include "core/sizes.h"
#include "kernels/groups/folder.h"
#include "kernels/opencl/routine_trial.h"

/* Just too deep for one segment, so that copies of the states are merged. */
enum { GROUPS = 5, DEPTH = 1100, INNER = 2, STATES = GROUPS * INNER };

static bool try_fold(RoutineTrial *trial, const GroupFolder *twin, int number)
{
    const Output *output = &twin->folding->output[number];
    Kind kind = twin->folding->node[output->node].kind;
    for (int array = GROUP_VALUES; array <= GROUP_SECOND_VALUES; array++) {
        void *values =
            routine_trial_array(trial, array, (Shape){2, {DEPTH, INNER}}, kind_size(kind));
        if (!values)
            return false;
        trial_fill_kind(trial->trial, values, DEPTH * INNER, kind,
                        array == GROUP_VALUES ? VALUES_MODEST : VALUES_GENTLE);
    }
    trial->launch.argument[GROUP_FOLD] = number;
    if (!routine_trial_array(trial, GROUP_STATES, (Shape){2, {output->words, STATES}},
                             kind_size(output->word)) ||
        !routine_trial_launch(trial, &twin->base))
        return false;
    trial_expect_states(trial->trial, output, trial->got, trial->wanted, STATES,
                        (FoldBounds){.values = 1e4, .seconds = 300, .precision = 1e-11});
    return true;
}

bool group_folder_trial(const Routine *routine, RoutineTrial *trial)
{
    GroupFolder twin = *(const GroupFolder *)routine;
    twin.groups = GROUPS;
    int64_t *argument = trial->launch.argument;
    argument[GROUP_OUTER] = 1;
    argument[GROUP_DEPTH] = DEPTH;
    argument[GROUP_INNER] = INNER;
    int32_t *label = routine_trial_array(trial, GROUP_LABELS, (Shape){1, {DEPTH}}, sizeof *label);
    if (!label ||
        !routine_trial_array(trial, GROUP_WORKSPACE, (Shape){0},
                             group_folder_workspace(&twin, (FoldExtents){1, DEPTH, INNER})))
        return false;
    for (int i = 0; i < DEPTH; i++)
        label[i] = (int32_t)(trial_random(trial->trial) % (GROUPS + 1)) - 1;
    for (int i = 0; i < twin.folding->outputs; i++)
        if (!try_fold(trial, &twin, i))
            return false;
    argument[GROUP_FOLD] = COUNT_MEMBERS;
    return routine_trial_array(trial, GROUP_STATES, (Shape){1, {GROUPS}}, sizeof(int64_t)) &&
           routine_trial_exactly(trial, &twin.base);
}
