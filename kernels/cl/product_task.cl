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

/* The tensor kernels' sizes. */
enum { TILE = 128, BLOCK_DEPTH = 64, TILE_ITEMS = 256 };

/* Unless it is 0, the portable kernel redoes one TILE x TILE result. Each half may write a byte. */
typedef u16 RedoFlag;

/* In splitting, a work-item holds so many pieces of 8 values. A work-group has at most so many
 * lines, and at least so many of those that lie side by side. */
enum { HELD_PIECES = 4, MOST_LINES_TOGETHER = 32, FEWEST_SIDE_BY_SIDE = 8 };

/* What splitting into float16 found in one line. A row's and a column's fields are added. */
typedef struct {
    int scale;     /* undoes the scaling, when added to a float's bits */
    float deficit; /* the loss, less a lower bound on the sum of the terms' magnitudes */
    float loss;    /* that sum must reach this, for what underflowed not to matter */
    u32 padding;
} Line;
