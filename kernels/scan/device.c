/* Queues the kernels of cl/scan.cl. */
#include "core/sizes.h"
#include "kernels/opencl/routine_trial.h"
#include "kernels/scan/scan.h"

extern const char cl_running_sums[], cl_scan[];

enum { SCAN_LINES, SUM_SEGMENTS, SCAN_SEGMENTS, FINISH_SEGMENTS };
/* A block may have few work-items, and small groups spread those over the device. */
enum { GROUP_ITEMS = 64 };

typedef struct {
    u32 outer, length, inner, segments, skipped, resumes, has_carry;
} Block;

bool scan_build(const Routine *routine, DeviceRoutine *device, Error *error)
{
    static const char *const NAMES[] = {"scan_lines", "sum_segments", "scan_segments",
                                        "finish_segments", NULL};
    static const char *const KINDS[SCAN_KINDS] = {"short", "signed", "unsigned", "single",
                                                  "double"};
    Text source = {0};
    text_printf(&source, "#define SEGMENT %d\n#define OF(name) %s_##name\n%s%s", SCAN_SEGMENT,
                KINDS[((const Scanner *)routine)->kind], cl_running_sums, cl_scan);
    return device_routine_build(device, &source, NAMES, GROUP_ITEMS, error);
}

/* Each kernel takes up to three arrays, and then the block. */
static bool launch(const DeviceCall *call, int kernel, const int *array, int arrays,
                   const Block *block, Error *error)
{
    Argument arguments[2 * 3 + 2] = {0};
    for (int i = 0; i < arrays; i++) {
        /* A carry that is left out is never touched. */
        int own = array[i] < call->launch->arrays ? array[i] : SCAN_WORKSPACE;
        memcpy(&arguments[2 * i], (Argument[]){ARRAY_ARGUMENTS(call, own)}, 2 * sizeof(Argument));
    }
    arguments[2 * arrays] = (Argument)ARGUMENT(*block);
    int64_t items =
        (int64_t)block->outer * block->inner * (kernel == SCAN_SEGMENTS ? 1 : block->segments);
    bool is_followed = kernel == SUM_SEGMENTS || kernel == SCAN_SEGMENTS;
    return device_call_queue(call, kernel, items, is_followed, arguments, error);
}

bool scan_queue(const Routine *routine, const DeviceCall *call, Error *error)
{
    const Scanner *self = (const Scanner *)routine;
    const Box *box = &call->launch->array[SCAN_INPUT].box;
    AxisLines lines = scanner_lines(self, &box->size);
    int64_t origin = box->start[self->axis];
    Block block = {(u32)lines.outer,
                   (u32)lines.length,
                   (u32)lines.inner,
                   1,
                   (u32)(origin % SCAN_SEGMENT),
                   origin > 0,
                   call->launch->arrays > SCAN_CARRY};
    if (!self->has_segments)
        return launch(call, SCAN_LINES, (int[]){SCAN_OUTPUT, SCAN_INPUT, SCAN_CARRY}, 3, &block,
                      error);
    block.segments = (u32)divide_up(block.skipped + lines.length, SCAN_SEGMENT);
    return launch(call, SUM_SEGMENTS, (int[]){SCAN_WORKSPACE, SCAN_INPUT, SCAN_CARRY}, 3, &block,
                  error) &&
           launch(call, SCAN_SEGMENTS, (int[]){SCAN_WORKSPACE, SCAN_CARRY}, 2, &block, error) &&
           launch(call, FINISH_SEGMENTS, (int[]){SCAN_OUTPUT, SCAN_INPUT, SCAN_WORKSPACE}, 3,
                  &block, error);
}

bool scan_trial(const Routine *routine, RoutineTrial *trial)
{
    Scanner twin = *(const Scanner *)routine;
    twin.axis = 1;
    Shape shape = {3, {2, twin.has_segments ? 2 * SCAN_SEGMENT + 9 : 9, 2}};
    bool is_wide = twin.kind == SCAN_SIGNED || twin.kind == SCAN_UNSIGNED;
    return routine_trial_input(trial, SCAN_INPUT, shape, twin.input,
                               is_wide ? VALUES_ANY : VALUES_MODEST) &&
           routine_trial_array(trial, SCAN_OUTPUT, shape, dtype_size(twin.output)) &&
           routine_trial_exactly(trial, &twin.base);
}
