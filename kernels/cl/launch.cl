/* What the kernels that run a program share. opencl/launch.c defines the capitalised names:
 * EVALUATE is the program's statements, and the lists name its outputs and their values. */

enum { OUTPUT_VIEW = INPUTS, PLACE_VIEW, VIEWS };

/* All 64-bit words, so that the host can fill it as an array. Offsets count elements. */
typedef struct {
    u64 number; /* within its step */
    u64 overflow;
    u64 outer, depth, inner;
    u64 across; /* the results that a folding work-group works on at once */
    u64 merged; /* if not 0, a fold takes in so many copies of its states, and no elements */
    u64 extent[RANK];
    u64 offset[INPUTS + 1];
    u64 stride[VIEWS * RANK]; /* Mesa rejects an argument that holds a two-dimensional array */
    u64 output_bytes_before[OUTPUTS];
    u64 literal[LITERAL_WORDS + 1];
} ProgramLaunch;

/* Fills in each view's element offset for element number `position`. */
FUNCTION void locate(const ProgramLaunch *launch, u32 position, u64 *at)
{
#pragma unroll
    for (int view = 0; view < VIEWS; view++)
        at[view] = view < INPUTS ? launch->offset[view] : 0;
#pragma unroll
    for (int axis = RANK - 1; axis >= 0; axis--) {
        u32 extent = (u32)launch->extent[axis];
        u32 index = axis ? position % extent : position;
        position /= extent;
#pragma unroll
        for (int view = 0; view < VIEWS; view++)
            at[view] += index * launch->stride[view * RANK + axis];
    }
}

/* A launch's status word ends up as the place and kind of its first fault. */
#define EVALUATE_AT(position)                \
    u64 at[VIEWS];                           \
    locate(&launch, position, at);           \
    Check check = {(u32)launch.overflow, 0}; \
    EVALUATE                                 \
    if (check.faults)                        \
        atomic_min(status + launch.number, (u32)at[PLACE_VIEW] * FAULT_KINDS + worst_fault(&check));

#define OUTPUT(number, Word) ((global Word *)(outputs + launch.output_bytes_before[number]))

#define LAUNCH_PARAMETERS \
    const ProgramLaunch launch, global u32 *status, global u8 *outputs INPUT_PARAMETERS
