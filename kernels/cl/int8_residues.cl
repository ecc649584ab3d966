/* Wide products from products of residues. `pack` makes a plane for each modulus, or two if the
 * values are complex. The main loop's sums are reduced again and kept as bytes, from which
 * `rebuild` finds the whole sums by the Chinese remainder theorem. opencl/moduli.c makes the
 * tables. */

#define PATCH_WORDS (PATCH * PATCH / 4)

/* Adds the products of unsigned bytes with signed weights. */
INLINE u32 add_weighted(u32 sum, u32 bytes, u32 weights)
{
#if USES_PTX
    asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(bytes), "r"(weights));
#else
    for (int shift = 0; shift < 32; shift += 8)
        sum += (bytes >> shift & 0xff) * (char)(weights >> shift);
#endif
    return sum;
}

/* `bits` is a float just over 2^23. The low byte of the result is its residue nearest to 0. */
INLINE u32 reduce(u32 bits, const Plane *plane)
{
    return bits - as_uint(fma(as_float(bits), plane->inverse, 0x1p23F)) * plane->modulus;
}

kernel void pack(SIDE_PARAMETERS, global const Span *spans, global uint4 *packed, int is_right,
                 global const Choice *choice)
{
    int planes = PARTS * choice->moduli;
    if (planes == 0)
        return;
    Element value[PARTS][16];
    load_piece(value, &side, depth, part_stride, source, get_group_id(0));
    double scale = power_of_two(scale_exponent(spans[packed_line()], choice->allowance[is_right]));
    u64 whole[PARTS][16];
    UNROLLED for (int part = 0; part < PARTS; part++) UNROLLED for (int i = 0; i < 16; i++)
    {
        u64 bits = IS_FLOAT ? convert_long_rte(value[part][i] * scale) : (u64)value[part][i];
        whole[part][i] = bits ^ (u64)is_signed << 63;
    }
#pragma unroll 1
    for (int number = 0; number < planes; number++) {
        Plane plane = PLANES[number];
        u32 byte[16];
        UNROLLED for (int i = 0; i < 16; i++)
        {
            u32 bits = is_signed ? plane.bias[BIAS_I64] : plane.bias[BIAS_U64];
            UNROLLED for (int word = 0; word < 2 * PARTS; word++) bits =
                add_weighted(bits, (u32)(whole[word / 2][i] >> word % 2 * 32), plane.weight[word]);
            byte[i] = reduce(bits, &plane);
        }
        packed[packed_place(&side, number, get_group_id(0), get_num_groups(0))] = join_piece(byte);
    }
}

/* Takes so many strips that lie side by side, from `corner` in the patch. Without a `choice` they
 * are sums of samples. Residues are stored as the lanes hold them, a word for each fragment. */
INLINE void finish_strips(int (*sum)[4], int strips, const Task *task, Unit unit, int2 corner,
                          global void *out, global const Choice *choice)
{
    if (IS_FLOAT && !choice) {
        int least = INT_MAX;
        UNROLLED for (int i = 0; i < 16 * strips; i++) least = min(least, sum[i / 4][i % 4]);
        atomic_max((global u32 *)out + unit.patch, ~(u32)least);
        return;
    }
    Plane plane = PLANES[unit.plane];
    int first = corner.x / STRIP_ROWS * (PATCH / STRIP_COLUMNS) + corner.y / STRIP_COLUMNS;
    global uint4 *residues =
        (global uint4 *)out + 32 * first + get_local_id(0) % 32 +
        ((i64)unit.plane * count_patches(task) + unit.patch) * (PATCH_WORDS / 4);
    UNROLLED for (int strip = 0; strip < strips; strip++)
    {
        u32 byte[16];
        UNROLLED for (int i = 0; i < 16; i++) byte[i] =
            reduce(add_weighted(plane.bias[BIAS_I32], sum[4 * strip + i / 4][i % 4] ^ 1U << 31,
                                plane.weight[0]),
                   &plane);
        residues[32 * strip] = join_piece(byte);
    }
}

/* A whole number, in limbs that may overlap. Float64 never rounds them. */
typedef double Limbs[LIMBS];
#define LIMB_BASE ((double)(1UL << LIMB_BITS))

/* Takes away the nearest multiple of the moduli's product. */
INLINE void centre(double *limb, int moduli)
{
    double roughly = limb[LIMBS - 1];
    UNROLLED for (int i = LIMBS - 2; i >= 0; i--) roughly = fma(roughly, LIMB_BASE, limb[i]);
    double times = fma(roughly, PRODUCT_INVERSE[moduli], 0x1.8p52) - 0x1.8p52;
    UNROLLED for (int i = 0; i < LIMBS; i++) limb[i] = fma(-times, PRODUCT[moduli][i], limb[i]);
}

#if IS_FLOAT
#define add(a, b) ((a) + (b))

/* Exact, if float64 can hold the number. */
INLINE double join_limbs(const double *limb, int left_exponent, int right_exponent)
{
    double top = limb[2] * (LIMB_BASE * LIMB_BASE);
    double middle = limb[1] * LIMB_BASE;
    double both = top + middle;
    double lost = middle - (both - top);
    return (both + (lost + limb[0])) * power_of_two(-left_exponent) * power_of_two(-right_exponent);
}
#else
#define add triple_add

INLINE Triple join_limbs(const double *limb, int left_exponent, int right_exponent)
{
    Triple sum = {0};
    UNROLLED for (int i = LIMBS - 1; i >= 0; i--)
    {
        i64 next = (i64)limb[i];
        Triple extended = {next, next >> 63, next >> 63};
        Triple shifted = {sum.low << LIMB_BITS,
                          sum.middle << LIMB_BITS | sum.low >> (64 - LIMB_BITS),
                          sum.high << LIMB_BITS | sum.middle >> (64 - LIMB_BITS)};
        sum = triple_add(shifted, extended);
    }
    return sum;
}
#endif

/* Two neighbours in a row. */
typedef union {
    Sum at[2 * PARTS];
    ulong2 vector[PARTS * sizeof(Sum) / 8];
} Neighbours;

INLINE void store_neighbours(Neighbours *sums, const Task *task, global Sum *out, int row,
                             int column)
{
    i64 first = task->out_offset + row * task->out_pitch + column * PARTS;
    int present = row < task->left.lines ? (int)task->right.lines - column * PARTS : 0;
    UNROLLED for (int i = 0; i < 2 * PARTS; i++) if (task->accumulate && i < present) sums->at[i] =
        add(out[first + i], sums->at[i]);
    if (present >= 2 * PARTS && first % 2 == 0) {
        UNROLLED for (int i = 0; i < sizeof *sums / 16; i++)((global ulong2 *)(out + first))[i] =
            sums->vector[i];
        return;
    }
    UNROLLED for (int i = 0; i < 2 * PARTS; i++) if (i < present) out[first + i] = sums->at[i];
}

/* Work-group (w, p) has some words of patch p, and a work-item one fragment. */
kernel void rebuild(const Task task, global const u32 *residues, global const Span *left_spans,
                    global const Span *right_spans, global const Choice *choice, global Sum *out)
{
    int patch = get_group_id(1);
    int word = get_global_id(0);
    int strip = word / 128;
    int2 corner = patch_place(&task, patch) * PATCH + lane_corner(word / 4 % 32) +
                  (int2)(strip / (PATCH / STRIP_COLUMNS) * STRIP_ROWS,
                         strip % (PATCH / STRIP_COLUMNS) * STRIP_COLUMNS + word % 4 * 8);
    int moduli = choice->moduli;
    if (!choice->is_served[patch] || corner.x >= task.left.lines ||
        corner.y * PARTS >= task.right.lines)
        return;
    u32 residue[MOST_MODULI * PARTS];
    i64 plane_words = (i64)count_patches(&task) * PATCH_WORDS;
    residues += (i64)patch * PATCH_WORDS + word;
    UNROLLED for (int plane = 0; plane < MOST_MODULI * PARTS; plane++) residue[plane] =
        plane < moduli * PARTS ? residues[plane * plane_words] : 0;
    int exponent[2][2];
    UNROLLED for (int i = 0; i < 2; i++)
    {
        exponent[0][i] = scale_exponent(left_spans[corner.x + 8 * i], choice->allowance[0]);
        exponent[1][i] = scale_exponent(right_spans[corner.y + i], choice->allowance[1]);
    }

    Limbs limb[4][PARTS] = {0};
    UNROLLED for (int modulus = 0; modulus < MOST_MODULI; modulus++) if (modulus < moduli)
    {
        constant Limbs *weight = WEIGHTS[moduli * (moduli - 1) / 2 + modulus];
        UNROLLED for (int i = 0; i < 4; i++) UNROLLED for (int part = 0; part < PARTS; part++)
        {
            /* The sum of a modulus's two planes tells the real part, and their difference the
             * other. */
            int first = (char)(residue[PARTS * modulus] >> 8 * i);
            int second = PARTS == 2 ? (char)(residue[PARTS * modulus + PARTS - 1] >> 8 * i) : 0;
            double times = part ? first - second : first + second;
            UNROLLED for (int j = 0; j < LIMBS; j++) limb[i][part][j] =
                fma(times, weight[part][j], limb[i][part][j]);
        }
    }
    UNROLLED for (int down = 0; down < 2; down++)
    {
        Neighbours sums;
        UNROLLED for (int i = 0; i < 2 * PARTS; i++)
        {
            double *own = limb[2 * down + i / PARTS][i % PARTS];
            centre(own, moduli);
            sums.at[i] = join_limbs(own, exponent[0][down], exponent[1][i / PARTS]);
        }
        store_neighbours(&sums, &task, out, corner.x + 8 * down, corner.y);
    }
}
