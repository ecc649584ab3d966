/* The argument of every matrix kernel, in the common subset of C and OpenCL C. All in elements. */

typedef struct {
    i64 offset;
    i64 lines; /* rows of the left side, columns of the right */
    i64 line_stride;
    i64 depth_stride;
    i64 batch_stride;
} Side;

typedef struct {
    Side left;
    Side right;
    i64 depth;
    i64 batch;
    i64 out_offset;
    i64 out_pitch;
    i64 accumulate;
    i64 triangle; /* tiles wholly above the diagonal may be left out */
} Task;

/* The tensor kernels' sizes. One flag asks the portable kernel to redo one TILE x TILE result. */
enum { TILE = 128, BLOCK_DEPTH = 64, TILE_ITEMS = 256 };

/* What splitting into float16 found in one line. */
typedef struct {
    u32 largest; /* the bits of the largest magnitude */
    u32 lossy;   /* values that were too small to keep their precision */
    u32 small;   /* values under about a thousandth of the largest, zeros included */
    u32 padding; /* to load as one vector */
} Line;
