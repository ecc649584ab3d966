/* Makes up the sequences of a block, and so knows what they decode to. */
#include "kernels/opencl/expander.h"

#include "core/sizes.h"
#include "kernels/opencl/launch.h"
#include "kernels/opencl/trial.h"

enum { BYTES = 2048, LONGEST_RUN = 300, SHORTEST_MATCH = 4, FULL_LENGTH = 15 };
/* A block starts between two words. A few elements that are stored as they are follow it. */
enum { FROM = 3, PLAIN_BYTES = 7, TABLE = 2 * BYTES };

static uint8_t *put_length(uint8_t *out, int64_t length)
{
    for (int64_t left = length - FULL_LENGTH; left >= 0; left -= UINT8_MAX)
        *out++ = (uint8_t)min64(left, UINT8_MAX);
    return out;
}

/* Mostly short, but some take two more bytes to state. */
static int64_t make_length(Trial *trial)
{
    uint64_t bits = trial_random(trial);
    return (int64_t)((bits >> 8) % (bits % 8 ? 20 : LONGEST_RUN));
}

/* Returns the end of the coded block. */
static uint8_t *make_block(Trial *trial, uint8_t *out, uint8_t planes[BYTES])
{
    for (int64_t done = 0, turn = 0;; turn++) {
        bool is_last = BYTES - done < 2 * LONGEST_RUN + 16;
        int64_t literals = is_last ? BYTES - done : make_length(trial) + (done == 0);
        int64_t more = is_last ? 0 : make_length(trial);
        *out++ = (uint8_t)(min64(literals, FULL_LENGTH) << 4 | min64(more, FULL_LENGTH));
        out = put_length(out, literals);
        for (int64_t i = 0; i < literals; i++)
            *out++ = planes[done++] = (uint8_t)trial_random(trial);
        if (is_last)
            return out;
        int64_t reach = turn % 3 == 0 ? 1 : turn % 3 == 1 ? min64(done, 9) : done;
        int64_t distance = 1 + (int64_t)(trial_random(trial) % (uint64_t)reach);
        *out++ = (uint8_t)distance;
        *out++ = (uint8_t)(distance >> 8);
        out = put_length(out, more);
        for (int64_t i = 0; i < SHORTEST_MATCH + more; i++, done++)
            planes[done] = planes[done - distance];
    }
}

static void unshuffle(uint8_t out[BYTES], const uint8_t planes[BYTES], int size)
{
    int count = BYTES / size;
    memset(out, 0, BYTES);
    for (int bit = 0; bit < 8 * BYTES; bit++) {
        int plane = bit / count;
        int byte = bit % count * size + plane / 8;
        out[byte] = (uint8_t)(out[byte] | (planes[bit / 8] >> bit % 8 & 1) << plane % 8);
    }
}

/* A block that `is_cut` lacks its last byte. */
static bool try_block(Trial *trial, const Expander *expander, int size, bool is_cut)
{
    const CodedBox box = {size, TABLE, .blocks = 2};
    int plain = PLAIN_BYTES * size;
    uint8_t *coded = trial_buffer(trial, BUFFER_LEFT, coded_box_bytes(&box));
    uint32_t *status = trial_buffer(trial, BUFFER_OUTPUT, sizeof *status);
    if (!coded || !status || !trial_buffer(trial, BUFFER_RIGHT, BYTES + plain))
        return false;
    uint8_t planes[BYTES];
    uint32_t end = (uint32_t)(make_block(trial, coded + FROM, planes) - coded);
    trial_fill(trial, coded + end, plain, DTYPE_UINT8, VALUES_ANY);
    const CodedBlock table[] = {{FROM, end - FROM - is_cut, 0, BYTES},
                                {end, (uint32_t)plain, BYTES, (uint32_t)plain}};
    memcpy(coded + TABLE, table, sizeof table);
    *status = STATUS_NO_FAULT;
    if (!trial_upload(trial))
        return false;
    ExpanderPlaces places = {trial->buffer[BUFFER_LEFT], 0, trial->buffer[BUFFER_RIGHT], 0,
                             trial->buffer[BUFFER_OUTPUT]};
    const uint8_t *got = expander_launch(expander, &box, places, &trial->chain, trial->error)
                             ? trial_download(trial, BUFFER_RIGHT)
                             : NULL;
    if (!got || !(status = trial_download(trial, BUFFER_OUTPUT)))
        return false;
    uint8_t wanted[BYTES];
    unshuffle(wanted, planes, size);
    if (!is_cut)
        trial_expect_same(trial, got, wanted, BYTES);
    trial_expect_same(trial, got + BYTES, coded + end, plain);
    trial_expect_same(trial, status, &(uint32_t){is_cut ? STATUS_DAMAGED : STATUS_NO_FAULT},
                      sizeof *status);
    return true;
}

bool expander_trial(Trial *trial, const void *expander)
{
    for (int size = 1; size <= (int)sizeof(uint64_t); size *= 2)
        if (!try_block(trial, expander, size, false))
            return false;
    return try_block(trial, expander, 2, true);
}
