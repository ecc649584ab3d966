/* The register-tiled matrix product for any device. A work-group computes TILE_ROWS x TILE_COLUMNS
 * results, ITEM_ROWS x ITEM_COLUMNS in each work-item, from strips of TILE_DEPTH that it passes
 * through local memory, fetching the next strip while it multiplies; or if IS_DIRECT, straight from
 * the matrices. opencl/product_portable.c defines those, the types, and LEFT_ALONG_DEPTH and
 * RIGHT_ALONG_DEPTH: whether a side is contiguous along the summed axis. */

#define ITEMS_DOWN (TILE_ROWS / ITEM_ROWS)
#define ITEMS_ACROSS (TILE_COLUMNS / ITEM_COLUMNS)
#define ITEMS (ITEMS_DOWN * ITEMS_ACROSS)
#define PACKS_PER_ITEM(lines) ((lines)*TILE_DEPTH / VECTOR / ITEMS)
/* The extra pack spreads a transposing store over the memory banks. */
#define PITCH(lines) ((lines) / VECTOR + 1)
#define INLINE FUNCTION __attribute__((always_inline))

typedef union {
    Vector vector;
    Element at[VECTOR];
} Pack;

/* Bytes are widened only when they are staged, so that nothing waits for a fetch before then. */
#if FROM_BYTES
typedef u8 Stored;
typedef uchar2 StoredVector;
#define element_of(stored, is_signed) ((Element)(is_signed ? (char)(stored) : (stored)))
#define vector_of(stored, is_signed) \
    (Vector)(element_of((stored).x, is_signed), element_of((stored).y, is_signed))
#else
typedef Element Stored;
typedef Vector StoredVector;
#define element_of(stored, is_signed) (stored)
#define vector_of(stored, is_signed) (stored)
#endif

typedef union {
    StoredVector vector;
    Stored at[VECTOR];
} StoredPack;

#if IS_FLOAT
#define multiply_add(sum, a, b) fma(a, b, sum)
#define add(a, b) ((a) + (b))
#else
#define multiply_add(sum, a, b) triple_add(sum, triple_product(a, SIGNED_LEFT, b, SIGNED_RIGHT))
#define add triple_add
#endif

/* Where in a strip a work-item's pack starts: (line, depth). */
INLINE int2 pack_place(int pack, int tile_lines, bool along_depth)
{
    int first = (pack * ITEMS + (int)get_local_id(0)) * VECTOR;
    return along_depth ? (int2)(first / TILE_DEPTH, first % TILE_DEPTH)
                       : (int2)(first % tile_lines, first / tile_lines);
}

/* Loads a work-item's share of a strip. What lies past `lines` or `depth` is zero. */
INLINE void fetch(StoredPack *packs, global const Stored *strip, i64 pitch, int lines, int depth,
                  bool aligned, int tile_lines, bool along_depth)
{
    bool whole = aligned && lines >= tile_lines && depth >= TILE_DEPTH;
    UNROLLED
    for (int pack = 0; pack < PACKS_PER_ITEM(tile_lines); pack++) {
        int2 place = pack_place(pack, tile_lines, along_depth);
        global const Stored *first =
            strip + (along_depth ? place.x * pitch + place.y : place.y * pitch + place.x);
        if (whole) {
            packs[pack].vector = *(global const StoredVector *)first;
            continue;
        }
        int present = along_depth ? (place.x < lines ? depth - place.y : 0)
                                  : (place.y < depth ? lines - place.x : 0);
        UNROLLED
        for (int i = 0; i < VECTOR; i++)
            packs[pack].at[i] = i < present ? first[i] : 0;
    }
}

/* Stores that share into a local strip, which is indexed by depth and then line. */
INLINE void stage(local Vector *strip, const StoredPack *packs, int tile_lines, bool along_depth,
                  bool is_signed)
{
    UNROLLED
    for (int pack = 0; pack < PACKS_PER_ITEM(tile_lines); pack++) {
        int2 place = pack_place(pack, tile_lines, along_depth);
        if (!along_depth)
            strip[place.y * PITCH(tile_lines) + place.x / VECTOR] =
                vector_of(packs[pack].vector, is_signed);
        UNROLLED
        for (int i = 0; along_depth && i < VECTOR; i++)
            ((local Element *)strip)[(place.y + i) * PITCH(tile_lines) * VECTOR + place.x] =
                element_of(packs[pack].at[i], is_signed);
    }
}

INLINE void multiply_strips(Sum sum[ITEM_ROWS][ITEM_COLUMNS], local const Vector *left,
                            local const Vector *right)
{
    UNROLLED_IN_DEPTH
    for (int k = 0; k < TILE_DEPTH; k++) {
        Pack a[ITEM_ROWS / VECTOR];
        Pack b[ITEM_COLUMNS / VECTOR];
#pragma unroll
        for (int i = 0; i < ITEM_ROWS / VECTOR; i++)
            a[i].vector = left[k * PITCH(TILE_ROWS) + i * ITEMS_DOWN];
#pragma unroll
        for (int j = 0; j < ITEM_COLUMNS / VECTOR; j++)
            b[j].vector = right[k * PITCH(TILE_COLUMNS) + j * ITEMS_ACROSS];
#pragma unroll
        for (int i = 0; i < ITEM_ROWS; i++)
#pragma unroll
            for (int j = 0; j < ITEM_COLUMNS; j++)
                sum[i][j] = multiply_add(sum[i][j], a[i / VECTOR].at[i % VECTOR],
                                         b[j / VECTOR].at[j % VECTOR]);
    }
}

/* `first` is a work-item's row and column in the tile. Those past `last` repeat it. */
INLINE void multiply_directly(Sum sum[ITEM_ROWS][ITEM_COLUMNS], global const Stored *left,
                              global const Stored *right, i64 left_pitch, i64 right_pitch,
                              int2 first, int2 last, int steps)
{
    for (int k = 0; k < steps; k++) {
        Element b[ITEM_COLUMNS];
#pragma unroll
        for (int j = 0; j < ITEM_COLUMNS; j++) {
            int line = min(first.y + j / VECTOR * ITEMS_ACROSS * VECTOR + j % VECTOR, last.y);
            b[j] = element_of(
                right[RIGHT_ALONG_DEPTH ? line * right_pitch + k : k * right_pitch + line],
                SIGNED_RIGHT);
        }
#pragma unroll
        for (int i = 0; i < ITEM_ROWS; i++) {
            int line = min(first.x + i / VECTOR * ITEMS_DOWN * VECTOR + i % VECTOR, last.x);
            Element a =
                element_of(left[LEFT_ALONG_DEPTH ? line * left_pitch + k : k * left_pitch + line],
                           SIGNED_LEFT);
#pragma unroll
            for (int j = 0; j < ITEM_COLUMNS; j++)
                sum[i][j] = multiply_add(sum[i][j], a, b[j]);
        }
    }
}

/* Stores or adds a work-item's sums, of which `rows` and `columns` are inside, and clears them. */
INLINE void flush(Sum sum[ITEM_ROWS][ITEM_COLUMNS], global Sum *out, i64 pitch, int rows,
                  int columns, bool accumulate)
{
    const Sum zero = {0};
    UNROLLED
    for (int i = 0; i < ITEM_ROWS; i++) {
        int row = i / VECTOR * ITEMS_DOWN * VECTOR + i % VECTOR;
        Sum old[ITEM_COLUMNS];
        UNROLLED
        for (int j = 0; j < ITEM_COLUMNS; j++) {
            int column = j / VECTOR * ITEMS_ACROSS * VECTOR + j % VECTOR;
            old[j] = zero;
            if (accumulate && row < rows && column < columns)
                old[j] = out[row * pitch + column];
        }
        UNROLLED
        for (int j = 0; j < ITEM_COLUMNS; j++) {
            int column = j / VECTOR * ITEMS_ACROSS * VECTOR + j % VECTOR;
            if (row < rows && column < columns)
                out[row * pitch + column] = add(old[j], sum[i][j]);
            sum[i][j] = zero;
        }
    }
}

/* Work-group (t, s) sums tile t over the s-th `slice` of the depth, into the s-th stack of
 * matrices at `out`. It adds its sums to memory after each `segment`, which keeps float sums short
 * and so their rounding errors small. If `redo` is given, only flagged tiles are computed. */
kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void
multiply(const Task task, global const Stored *left, global const Stored *right, global Sum *out,
         int slice, int segment, global const RedoFlag *redo)
{
    u32 tiles_down = ((u32)task.left.lines + TILE_ROWS - 1) / TILE_ROWS;
    u32 tiles_across = ((u32)task.right.lines + TILE_COLUMNS - 1) / TILE_COLUMNS;
    u32 tile = get_group_id(0);
    int column = tile % tiles_across * TILE_COLUMNS;
    int row = tile / tiles_across % tiles_down * TILE_ROWS;
    i64 matrix = tile / tiles_across / tiles_down;
    int rows = (int)task.left.lines - row;
    int columns = (int)task.right.lines - column;
    int flags_across = ((int)task.right.lines + TILE - 1) / TILE;
    if ((task.triangle && column >= row + TILE_ROWS) ||
        (redo && !redo[row / TILE * flags_across + column / TILE]))
        return;

    i64 start = (i64)get_group_id(1) * slice;
    int depth = (int)min((i64)slice, task.depth - start);
    i64 left_pitch = LEFT_ALONG_DEPTH ? task.left.line_stride : task.left.depth_stride;
    i64 right_pitch = RIGHT_ALONG_DEPTH ? task.right.line_stride : task.right.depth_stride;
    i64 left_first = task.left.offset + matrix * task.left.batch_stride +
                     row * task.left.line_stride + start * task.left.depth_stride;
    i64 right_first = task.right.offset + matrix * task.right.batch_stride +
                      column * task.right.line_stride + start * task.right.depth_stride;
    left += left_first;
    right += right_first;

    /* Neighbours in blocks of 4 x 8 read the fewest distinct values from local memory. */
    int item = get_local_id(0);
    bool blocked = ITEMS_DOWN % 4 == 0 && ITEMS_ACROSS % 8 == 0;
    int down = blocked ? item / (4 * ITEMS_ACROSS) * 4 + item / 8 % 4 : item / ITEMS_ACROSS;
    int across = blocked ? item / 32 * 8 % ITEMS_ACROSS + item % 8 : item % ITEMS_ACROSS;
    out += task.out_offset + column + across * VECTOR +
           ((get_group_id(1) * task.batch + matrix) * task.left.lines + row + down * VECTOR) *
               task.out_pitch;

    Sum sum[ITEM_ROWS][ITEM_COLUMNS] = {0};
#if IS_DIRECT
    int done = 0;
    do {
        int steps = min(segment, depth - done);
        multiply_directly(sum, left + done * task.left.depth_stride,
                          right + done * task.right.depth_stride, left_pitch, right_pitch,
                          (int2)(down, across) * VECTOR, (int2)(rows, columns) - 1, steps);
        flush(sum, out, task.out_pitch, rows - down * VECTOR, columns - across * VECTOR,
              task.accumulate || done > 0);
        done += segment;
    } while (done < depth);
#else
    local Vector left_strips[2][TILE_DEPTH * PITCH(TILE_ROWS)];
    local Vector right_strips[2][TILE_DEPTH * PITCH(TILE_COLUMNS)];
    bool left_aligned = (left_first | left_pitch) % VECTOR == 0;
    bool right_aligned = (right_first | right_pitch) % VECTOR == 0;
    StoredPack left_packs[PACKS_PER_ITEM(TILE_ROWS)];
    StoredPack right_packs[PACKS_PER_ITEM(TILE_COLUMNS)];
    fetch(left_packs, left, left_pitch, rows, depth, left_aligned, TILE_ROWS, LEFT_ALONG_DEPTH);
    fetch(right_packs, right, right_pitch, columns, depth, right_aligned, TILE_COLUMNS,
          RIGHT_ALONG_DEPTH);
    int done = 0;
    do {
        bool accumulate = task.accumulate || done > 0;
        int stop = min(done + segment, depth);
#ifndef __SPIR64__ /* Mesa 22 aborts on the SPIR-V that is made of this pragma before a `do` */
#pragma unroll 1
#endif
        do {
            int turn = done / TILE_DEPTH % 2;
            stage(left_strips[turn], left_packs, TILE_ROWS, LEFT_ALONG_DEPTH, SIGNED_LEFT);
            stage(right_strips[turn], right_packs, TILE_COLUMNS, RIGHT_ALONG_DEPTH, SIGNED_RIGHT);
            barrier(CLK_LOCAL_MEM_FENCE);
            done += TILE_DEPTH;
            left += LEFT_ALONG_DEPTH ? TILE_DEPTH : TILE_DEPTH * left_pitch;
            right += RIGHT_ALONG_DEPTH ? TILE_DEPTH : TILE_DEPTH * right_pitch;
            fetch(left_packs, left, left_pitch, rows, depth - done, left_aligned, TILE_ROWS,
                  LEFT_ALONG_DEPTH);
            fetch(right_packs, right, right_pitch, columns, depth - done, right_aligned,
                  TILE_COLUMNS, RIGHT_ALONG_DEPTH);
            multiply_strips(sum, left_strips[turn] + down, right_strips[turn] + across);
        } while (done < stop);
        flush(sum, out, task.out_pitch, rows - down * VECTOR, columns - across * VECTOR,
              accumulate);
    } while (done < depth);
#endif
}

/* Adds up the `slices` stacks that `multiply` left in `parts`, in groups to keep each sum short. */
kernel void add_slices(global const Sum *parts, global Sum *out, i64 elements, int slices,
                       int accumulate)
{
    enum { SLICES_PER_GROUP = 16 };
    i64 position = get_global_id(0);
    if (position >= elements)
        return;
    Sum total = {0};
    for (int first = 0; first < slices; first += SLICES_PER_GROUP) {
        Sum group = {0};
        for (int slice = first; slice < min(first + SLICES_PER_GROUP, slices); slice++)
            group = add(group, parts[slice * elements + position]);
        total = add(total, group);
    }
    out[position] = accumulate ? add(out[position], total) : total;
}

/* Copies the lower triangle of each n x n matrix to its upper one. */
kernel void mirror(global Sum *out, i64 elements, i64 n)
{
    i64 position = get_global_id(0);
    i64 row = position / n % n;
    i64 column = position % n;
    if (position < elements && column > row)
        out[position] = out[position + (column - row) * (n - 1)];
}
