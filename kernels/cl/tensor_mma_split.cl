/* The split product's slices for mma.sync. Each makes one short sum. */

#define SLICE_DEPTH 16

typedef struct {
    uint4 left[FRAGMENTS_DOWN][PARTS];
    uint4 right[FRAGMENTS_ACROSS / 2][PARTS];
} Operands;

INLINE void load_operands(Operands *operands, local const uint4 *left, local const uint4 *right)
{
    int lane = get_local_id(0) % 32;
    int2 first = warp_corner() + (int2)(lane % 16, lane / 16 * 8 + lane % 8);
    UNROLLED for (int part = 0; part < PARTS; part++)
    {
        UNROLLED for (int down = 0; down < FRAGMENTS_DOWN; down++) operands->left[down][part] =
            load_matrices(left + piece_index(part, first.x + 16 * down, lane / 16));
        UNROLLED for (int pair = 0; pair < FRAGMENTS_ACROSS / 2; pair++)
            operands->right[pair][part] =
            load_matrices(right + piece_index(part, first.y + 16 * pair, lane / 8 % 2));
    }
}

INLINE void multiply_operands(Fragments sum, const Operands *operands)
{
    EACH_FRAGMENT(down, across)
    {
        const uint4 *a = operands->left[down];
        const uint4 *pair = operands->right[across / 2];
        uint2 high = across % 2 ? pair[0].hi : pair[0].lo;
        uint2 low = across % 2 ? pair[PARTS - 1].hi : pair[PARTS - 1].lo;
        float short_sum[4] = {0};
        if (PARTS == 2) {
            multiply_halves(short_sum, a[PARTS - 1], high);
            multiply_halves(short_sum, a[0], low);
        }
        multiply_halves(IS_FAST ? sum[down][across] : short_sum, a[0], high);
        UNROLLED for (int i = 0; !IS_FAST && i < 4; i++) sum[down][across][i] += short_sum[i];
    }
}
