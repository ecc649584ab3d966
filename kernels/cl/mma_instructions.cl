/* What the float16 kernels on mma.sync share. A whole warp runs each of these together. */

/* Loads four 8 x 8 matrices of 16-bit values. Each lane names one of their 32 rows. */
INLINE uint4 load_matrices(local const uint4 *piece)
{
    u32 x, y, z, w;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                 : "r"((u32)(u64)piece)
                 : "memory");
    return (uint4)(x, y, z, w);
}

/* Adds a 16 x 16 by 16 x 8 product of float16 to a fragment of float32 sums. */
INLINE void multiply_halves(float *sum, uint4 a, uint2 b)
{
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
}
