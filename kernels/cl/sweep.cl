/* Runs a program over a box. opencl/sweep.c defines the capitalised names: EVALUATE is the
 * program's statements, which leave its values in RESULT and FACTOR. */

/* All 64-bit words, so that the host can fill it as an array. Offsets count elements. */
typedef struct {
    u64 elements;
    u64 overflow;
    u64 extent[RANK];
    u64 offset[INPUTS + 1];
    u64 stride[INPUTS + 1][RANK];
    u64 literal[LITERAL_WORDS + 1];
} Sweep;

/* Fills in each view's element offset for element number `position`. The output's view is last. */
FUNCTION void locate(const Sweep *sweep, u32 position, u64 *at)
{
#pragma unroll
    for (int view = 0; view <= INPUTS; view++)
        at[view] = sweep->offset[view];
#pragma unroll
    for (int axis = RANK - 1; axis >= 0; axis--) {
        u32 extent = (u32)sweep->extent[axis];
        u32 index = axis ? position % extent : position;
        position /= extent;
#pragma unroll
        for (int view = 0; view <= INPUTS; view++)
            at[view] += index * sweep->stride[view][axis];
    }
}

#if !SUM_WORDS

/* `status` ends up as the position and kind of the first fault. */
kernel void run_sweep(const Sweep sweep, global u32 *status,
                      global RESULT_TYPE *output INPUT_PARAMETERS)
{
    u32 position = get_global_id(0);
    if (position >= sweep.elements)
        return;
    u64 at[INPUTS + 1];
    locate(&sweep, position, at);
    Check check = {(u32)sweep.overflow, FAULT_NONE};
    EVALUATE
    output[at[INPUTS]] = RESULT;
    if (check.fault)
        atomic_min(status, position * FAULT_KINDS + check.fault);
}

#else

enum { WORDS_AT_ONCE = 16 };

/* Each work-group writes one partial sum. Only integers are added, so their order cannot matter. */
kernel void run_sweep(const Sweep sweep, global u32 *status, global i64 *output INPUT_PARAMETERS)
{
    i64 sum[SUM_WORDS];
    for (int word = 0; word < SUM_WORDS; word++)
        sum[word] = 0;
    /* A CPU runs each work-item to its end, so there it should read neighbouring elements. */
    u32 items = get_global_size(0);
    u32 share = ((u32)sweep.elements + items - 1) / items;
    for (u32 turn = 0; turn < share; turn++) {
        u32 position = IS_CPU ? get_global_id(0) * share + turn : turn * items + get_global_id(0);
        if (position >= sweep.elements)
            break;
        u64 at[INPUTS + 1];
        locate(&sweep, position, at);
        Check check = {(u32)sweep.overflow, FAULT_NONE};
        EVALUATE
        sum_add_product(sum, RESULT, FACTOR);
    }

    local i64 shared[WORDS_AT_ONCE][GROUP + 1];
    int item = get_local_id(0);
    output += sweep.offset[INPUTS] + get_group_id(0) * SUM_WORDS;
    for (int first = 0; first < SUM_WORDS; first += WORDS_AT_ONCE) {
        int words = min((int)WORDS_AT_ONCE, SUM_WORDS - first);
        for (int word = 0; word < words; word++)
            shared[word][item] = sum[first + word];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int word = item; word < words; word += GROUP) {
            i64 total = 0;
            for (int other = 0; other < GROUP; other++)
                total += shared[word][other];
            output[first + word] = total;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

#endif
