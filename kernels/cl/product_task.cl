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

/* The edge of the square of results that one flag asks the portable kernel to redo. */
enum { REDO_TILE = 128 };
