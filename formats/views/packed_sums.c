#include "formats/views/packed_sums.h"

#include "core/sizes.h"

#include <math.h>
#include <string.h>

/* A tally is a sum of unsigned 16-bit numbers, with their count above it. */
enum { COUNT_SHIFT = 24, LONGEST_RUN = 128 };
/* Shorter runs, or rows, are summed faster once they are unpacked. */
enum { SHORTEST_RUN = 4, SHORTEST_ROW = 4096 };
/* The results' own memory holds so many stored rows, and then the tallies. */
enum { ROWS_AT_ONCE = 4, RESULT_BYTES = 2 * sizeof(double), BLOCK = 1024 };

static int64_t chunk_depth(const Source *source)
{
    return source->storage.chunks.rank > 0 ? source->storage.chunks.dim[0] : 1;
}

/* One thread decodes a piece: all of a run's chunks at one place. So runs are short enough to make
 * many pieces, however many threads there are, since the result's bits depend on the runs. */
static int64_t longest_run(const Source *packed)
{
    enum { TARGET_PIECES = 32, SMALL_PIECE = 1 << 22 };
    const Storage *storage = &packed->storage;
    if (storage->chunks.rank == 0 || storage->reads_stretches)
        return LONGEST_RUN;
    int64_t row = 1;
    for (int axis = 1; axis < storage->chunks.rank; axis++)
        row *= clamp64(packed->shape.dim[axis], 1, storage->chunks.dim[axis]);
    int64_t piece = max64(shape_elements(&packed->shape) / TARGET_PIECES, SMALL_PIECE);
    return clamp64(piece / row, SHORTEST_RUN, LONGEST_RUN);
}

int64_t packed_runs_find(const Source *packed, int64_t *end)
{
    int64_t depth = chunk_depth(packed);
    if (packed->shape.rank < 2 || source_packing_end(packed, 0) == 0 || depth > ROWS_AT_ONCE ||
        shape_elements(&packed->shape) < SHORTEST_ROW * packed->shape.dim[0])
        return 0;
    int64_t longest = longest_run(packed);
    int64_t runs = 0;
    for (int64_t row = 0; row < packed->shape.dim[0]; runs++) {
        int64_t left = source_packing_end(packed, row) - row;
        int64_t parts = clamp64(left / SHORTEST_RUN, 1, divide_up(left, longest));
        row += min64(round_up(divide_up(left, parts), depth), left);
        if (end)
            end[runs] = row;
    }
    return runs * SHORTEST_RUN <= packed->shape.dim[0] ? runs : 0;
}

static void tally_row(uint32_t *restrict tally, const uint16_t *restrict row, int64_t count,
                      const PackedShorts *how)
{
    uint32_t flip = how->sign | 1U << COUNT_SHIFT;
    uint32_t missing = (uint32_t)how->missing;
    for (int64_t i = 0; i < count; i++)
        tally[i] += row[i] == missing ? 0 : row[i] ^ flip;
}

/* Unpacking the mean keeps a constant's value, such as a 0 that the offset cancels to. */
static void unpack_tallies(double *restrict out, const uint32_t *restrict tally, int64_t count,
                           PackedShorts how, int fewest)
{
    for (int64_t i = 0; i < count; i++) {
        int taken = (int)(tally[i] >> COUNT_SHIFT);
        int stored = (int)(tally[i] & ((1U << COUNT_SHIFT) - 1)) - taken * how.sign;
        double mean = (double)stored / (taken > 0 ? taken : 1) * how.scale + how.offset;
        out[2 * i] = taken < fewest ? (double)NAN : mean * taken;
        out[2 * i + 1] = taken;
    }
}

static bool sum_run(const PackedRuns *runs, Box box, char *out, Error *error)
{
    Source *packed = runs->packed;
    int64_t rows = box.size.dim[0];
    int64_t count = shape_elements(&box.size) / rows;
    uint16_t *stored = (void *)out;
    uint32_t *tally = (void *)(out + count * (RESULT_BYTES - (int64_t)sizeof *tally));
    memset(tally, 0, (size_t)count * sizeof *tally);
    PackedShorts how = {0};
    int64_t step = ROWS_AT_ONCE / chunk_depth(packed) * chunk_depth(packed);
    for (int64_t end = box.start[0] + rows; box.start[0] < end; box.start[0] += step) {
        box.size.dim[0] = min64(step, end - box.start[0]);
        if (!packed->ops->read_packed(packed, &box, stored, &how, error))
            return false;
        for (int64_t at = 0; at < count; at += BLOCK)
            for (int64_t row = 0; row < box.size.dim[0]; row++)
                tally_row(tally + at, stored + row * count + at, min64(BLOCK, count - at), &how);
    }
    /* The results reach each tally only once it has been read. */
    for (int64_t at = 0; at < count; at += BLOCK) {
        uint32_t copy[BLOCK];
        int64_t length = min64(BLOCK, count - at);
        memcpy(copy, tally + at, (size_t)length * sizeof *copy);
        unpack_tallies((void *)(out + at * RESULT_BYTES), copy, length, how,
                       runs->skips_missing ? 0 : (int)rows);
    }
    return true;
}

#ifdef __x86_64__
/* The same loops with wider vectors. Without FMA they give the same bits. */
__attribute__((target("avx2"), flatten)) static bool sum_with_avx2(const PackedRuns *runs, Box box,
                                                                   char *out, Error *error)
{
    return sum_run(runs, box, out, error);
}
#endif

bool packed_runs_sum(const PackedRuns *runs, const Box *box, void *data, Error *error)
{
    bool (*sum)(const PackedRuns *, Box, char *, Error *) = sum_run;
#ifdef __x86_64__
    sum = __builtin_cpu_supports("avx2") ? sum_with_avx2 : sum;
#endif
    int64_t elements = shape_elements(&box->size);
    for (int64_t i = 0; elements > 0 && i < box->size.dim[0]; i++) {
        int64_t run = box->start[0] + i;
        Box rows = *box;
        rows.start[0] = run > 0 ? runs->end[run - 1] : 0;
        rows.size.dim[0] = runs->end[run] - rows.start[0];
        if (!sum(runs, rows, (char *)data + i * (elements / box->size.dim[0]) * RESULT_BYTES,
                 error))
            return false;
    }
    return true;
}
