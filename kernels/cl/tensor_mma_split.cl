/* The split product's slices for mma.sync. Each makes one short sum. */

#define SLICE_DEPTH 16

typedef struct {
    uint4 left[FRAGMENTS_DOWN][PARTS];
    uint4 right[FRAGMENTS_ACROSS / 2][PARTS];
} Operands;

INLINE uint4 load_matrices(local const uint4 *piece)
{
    u32 x, y, z, w;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                 : "r"((u32)(u64)piece)
                 : "memory");
    return (uint4)(x, y, z, w);
}

INLINE void multiply_add(float *sum, uint4 a, uint2 b)
{
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
}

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
            multiply_add(short_sum, a[PARTS - 1], high);
            multiply_add(short_sum, a[0], low);
        }
        multiply_add(IS_FAST ? sum[down][across] : short_sum, a[0], high);
        UNROLLED for (int i = 0; !IS_FAST && i < 4; i++) sum[down][across][i] += short_sum[i];
    }
}
