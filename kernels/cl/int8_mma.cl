/* The int8 product for mma.sync, on the ring of cl/tensor_mma.cl, which follows and counts the
 * depth in pairs of bytes. A work-group has one tile of a unit, and a warp 32 x 64 of that. */

#define STAGES 3
#define STAGE_DEPTH 32
#define SLICE_DEPTH 16
#define FRAGMENTS_DOWN 2
#define FRAGMENTS_ACROSS 8

typedef int Fragments[FRAGMENTS_DOWN][FRAGMENTS_ACROSS][4];

typedef struct {
    u32 left[FRAGMENTS_DOWN][4];
    u32 right[FRAGMENTS_ACROSS / 2][4];
} Operands;

INLINE int2 warp_corner(void)
{
    return (int2)(get_local_id(0) / 64 * 32, get_local_id(0) / 32 % 2 * 64);
}

INLINE void load_matrices(u32 *word, local const uint4 *piece)
{
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(word[0]), "=r"(word[1]), "=r"(word[2]), "=r"(word[3])
                 : "r"((u32)(u64)piece)
                 : "memory");
}

INLINE void load_operands(Operands *operands, local const uint4 *left, local const uint4 *right)
{
    int lane = get_local_id(0) % 32;
    int2 first = warp_corner() + (int2)(lane % 16, lane / 16 * 8 + lane % 8);
    UNROLLED for (int down = 0; down < FRAGMENTS_DOWN; down++)
        load_matrices(operands->left[down], left + piece_index(first.x + 16 * down, lane / 16));
    UNROLLED for (int pair = 0; pair < FRAGMENTS_ACROSS / 2; pair++) load_matrices(
        operands->right[pair], right + piece_index(first.y + 16 * pair, lane / 8 % 2));
}

INLINE void multiply_add(int *sum, const u32 *a, const u32 *b)
{
    asm("mma.sync.aligned.m16n8k32.row.col.s32." BYTE_TYPES ".s32 {%0, %1, %2, %3}, "
        "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+r"(sum[0]), "+r"(sum[1]), "+r"(sum[2]), "+r"(sum[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

INLINE void multiply_operands(Fragments sum, const Operands *operands)
{
    UNROLLED for (int down = 0; down < FRAGMENTS_DOWN; down++)
        UNROLLED for (int across = 0; across < FRAGMENTS_ACROSS; across++) multiply_add(
            sum[down][across], operands->left[down], operands->right[across / 2] + across % 2 * 2);
}

INLINE void add_blocks(Fragments sum, local uint4 *ring, global const uint4 *left,
                       global const uint4 *right, int blocks);

INT8_KERNEL(TILE_ITEMS)
{
    local uint4 ring[STAGES * 2 * BLOCK_PIECES * STAGE_DEPTH / BLOCK_DEPTH];
    if (get_group_id(0) / 4 >= count_units(&task, choice))
        return;
    Unit unit = find_unit(&task, get_group_id(0) / 4);
    if (!is_wanted(unit.patch, choice))
        return;
    int2 tile = (int2)(get_group_id(0) % 2, get_group_id(0) / 2 % 2);
    Fragments sum = {0};
    add_blocks(sum, ring, left + left_start(&task, unit, tile.x, blocks),
               right + right_start(&task, unit, tile.y, blocks), blocks);
    UNROLLED for (int down = 0; down < FRAGMENTS_DOWN; down++)
        finish_strips(sum[down], FRAGMENTS_ACROSS / 4, &task, unit,
                      tile * TILE + warp_corner() + (int2)(STRIP_ROWS * down, 0), out, choice);
}
