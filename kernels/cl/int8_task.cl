/* What the int8 kernels and the host agree on, in the common subset of C and OpenCL C. */

enum { PATCH = 2 * TILE, BLOCK_BYTES = 128, WIDEST_INT8_SLAB = 16384 };

/* For a work-group that measures lines, and one that packs their residues. */
enum { MEASURED_LINES = 16, PACKED_LINES = 32 };

/* One block in so many is a sample. */
enum { SAMPLE_STEP = 4 };

/* A line's values are whole multiples of 2^lowest, and its norm is 2^(lowest + width). */
typedef struct {
    f32 width; /* negative for a line of zeros, and infinite for one that cannot be scaled */
    int lowest;
} Span;

/* How a slab is done by residues. */
typedef struct {
    u8 leaves_any;    /* whether some patch is not served */
    int moduli;       /* 0 if none is */
    f32 allowance[2]; /* the width to which the left's and the right's lines are rounded */
    u8 is_served[WIDEST_INT8_SLAB / PATCH * (WIDEST_INT8_SLAB / PATCH)];
} Choice;

/* How to find a residue of some bytes: the sum of their products with the signed bytes of `weight`,
 * and of a bias, is the bits of a float that has the same residue. */
enum { BIAS_U64, BIAS_I64, BIAS_I32, BIASES };
typedef struct {
    u32 weight[4]; /* for the low and high words of a real part, and of an imaginary one */
    u32 bias[BIASES];
    u32 modulus;
    f32 inverse;
} Plane;
