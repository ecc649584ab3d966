/* What the int8 kernels share. Each side is packed into planes of bytes, and the main loops
 * multiply plane by plane. A plane is made of blocks of TILE lines by BLOCK_BYTES, padded with
 * zeros and laid out as local memory wants them. The result is cut into patches of 2 x 2 tiles, and
 * those into strips of 16 x 32, in which a warp's lanes hold 4 fragments as in cl/tensor_tiles.cl.
 *
 * PARTS is 2 for a complex product. A Task still counts its real panels. opencl/product_int8.c
 * defines that and the types. */

#define INLINE FUNCTION __attribute__((always_inline))
#define PIECES_DEEP (BLOCK_BYTES / 16)
#define BLOCK_PIECES (TILE * PIECES_DEEP)
#define STRIP_ROWS 16
#define STRIP_COLUMNS 32

/* A piece is 16 bytes of one line. */
INLINE int piece_index(int line, int piece)
{
#if SWIZZLED
    return line * PIECES_DEEP + (piece ^ line % 8);
#else
    return piece * TILE + line;
#endif
}

INLINE int patches_along(i64 lines)
{
    return ((int)lines + PATCH - 1) / PATCH;
}

/* Where the blocks of a plane's tile start, in pieces. */
INLINE i64 tile_start(int plane, i64 lines, int tile, int blocks)
{
    return (i64)(plane * 2 * patches_along(lines) + tile) * blocks * BLOCK_PIECES;
}

INLINE int count_patches(const Task *task)
{
    int down = patches_along(task->left.lines);
    return task->triangle ? down * (down + 1) / 2 : down * patches_along(task->right.lines / PARTS);
}

/* The (row, column) of a patch, counted in patches. */
INLINE int2 patch_place(const Task *task, int patch)
{
    if (task->triangle) {
        int row = (int)sqrt(2.0F * patch);
        row -= row * (row + 1) / 2 > patch;
        return (int2)(row, patch - row * (row + 1) / 2);
    }
    /* Patches that run together cover a near square, and so share the most of the cache. */
    enum { BAND = 8 };
    int per_band = BAND * patches_along(task->right.lines / PARTS);
    int first = patch / per_band * BAND;
    int height = min((int)BAND, patches_along(task->left.lines) - first);
    return (int2)(first + patch % per_band % height, patch % per_band / height);
}

/* The (row, column) in a strip of a lane's first sum. */
INLINE int2 lane_corner(int lane)
{
    return (int2)(lane / 4, lane % 4 * 2);
}

/* One plane of one patch: what a few work-groups share. */
typedef struct {
    int plane, patch;
    int2 place;
} Unit;

INLINE Unit find_unit(const Task *task, int number)
{
    int patches = count_patches(task);
    Unit unit = {number / patches, number % patches, patch_place(task, number % patches)};
    return unit;
}

/* `row` and `column` count tiles within the patch. */
INLINE i64 left_start(const Task *task, Unit unit, int row, int blocks)
{
    return tile_start(unit.plane, task->left.lines, 2 * unit.place.x + row, blocks);
}

INLINE i64 right_start(const Task *task, Unit unit, int column, int blocks)
{
    return tile_start(unit.plane, task->right.lines / PARTS, 2 * unit.place.y + column, blocks);
}

/* The low bytes of four words. */
INLINE u32 join_bytes(u32 a, u32 b, u32 c, u32 d)
{
#if USES_PTX
    u32 word;
    asm("{ .reg .b32 low, high; prmt.b32 low, %1, %2, 0x40; prmt.b32 high, %3, %4, 0x40; "
        "prmt.b32 %0, low, high, 0x5410; }"
        : "=r"(word)
        : "r"(a), "r"(b), "r"(c), "r"(d));
    return word;
#else
    return (a & 0xff) | (b & 0xff) << 8 | (c & 0xff) << 16 | d << 24;
#endif
}

INLINE uint4 join_piece(const u32 *byte)
{
    u32 word[4];
    UNROLLED for (int i = 0; i < 4; i++) word[i] =
        join_bytes(byte[4 * i], byte[4 * i + 1], byte[4 * i + 2], byte[4 * i + 3]);
    return (uint4)(word[0], word[1], word[2], word[3]);
}

/* Without a `choice`, there are PARTS planes and every patch is wanted. */
#define INT8_KERNEL(items)                                                                \
    kernel __attribute__((reqd_work_group_size(items, 1, 1))) void multiply(              \
        const Task task, int blocks, global const uint4 *left, global const uint4 *right, \
        global void *out, global const Choice *choice)

INLINE int count_units(const Task *task, global const Choice *choice)
{
    return count_patches(task) * PARTS * (choice ? choice->moduli : 1);
}

INLINE bool is_wanted(int patch, global const Choice *choice)
{
    return !choice || choice->is_served[patch];
}
