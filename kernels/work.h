/* What the pipeline asks of an engine: the Work of a whole job, and a Step for each tile. */
#ifndef KERNELS_WORK_H
#define KERNELS_WORK_H

#include "core/shape.h"
#include "kernels/exact_sum.h"
#include "kernels/program.h"

enum { MAX_PROGRAMS = 3, MAX_SWEEPS = 2 };

/* Lets an element's position and a fault's kind share 32 bits. */
#define MAX_SWEEP_ELEMENTS (INT64_C(1) << 28)

/* The first three stay with the engine for the whole job; each slot has its own of the others. */
typedef enum {
    BUFFER_LEFT,
    BUFFER_RIGHT,
    BUFFER_PRODUCT,
    RESIDENT_BUFFERS,
    BUFFER_INPUT = RESIDENT_BUFFERS,
    BUFFER_OUTPUT,
    BUFFER_COUNT,
} BufferId;

typedef struct {
    BufferId buffer;
    int64_t offset;           /* bytes */
    int64_t stride[MAX_RANK]; /* elements; 0 along a broadcast axis */
} View;

/* One program run over every index of `size`. */
typedef struct {
    int program;
    Shape size;
    View input[MAX_INPUTS];
    View output;
} Sweep;

/* Drops axes of extent 1 and merges those that every view steps through evenly. */
void sweep_simplify(Sweep *sweep, int inputs);

typedef enum { PRECISION_FULL, PRECISION_STRICT, PRECISION_FAST } Precision;

/* One side of a matrix product: a stack of matrices, each of lines along the summed axis. */
typedef struct {
    BufferId buffer;
    bool along_depth; /* each line is contiguous; else each step in depth is */
    int64_t pitch;    /* elements from one of those to the next */
    int64_t batch_stride;
} Factor;

/* BUFFER_PRODUCT[batch][row][column] = the sum over depth of left[row] * right[column]. */
typedef struct {
    int64_t batch, rows, columns, depth;
    Factor left, right;
    bool accumulate; /* add to what is there */
    bool symmetric;  /* both sides are the same, so the lower triangle is enough */
    bool completes;  /* the last of its sum: a symmetric result now needs its upper triangle */
} Product;

typedef struct {
    Kind element;      /* f32 or f64, summed as such; or u64, summed as Triple */
    bool is_signed[2]; /* whether the left's and the right's u64 are two's complement */
    Precision precision;
    bool from_float16;
    int64_t whole_elements,
        whole_depth;       /* of one matrix of the job, before it is cut into blocks */
    Product largest;       /* all of the job's products share its along_depth and symmetric */
    int64_t scratch_bytes; /* what the engine may use beside the resident buffers */
} ProductWork;

Kind product_sum_kind(Kind element);

typedef struct {
    Program program[MAX_PROGRAMS];
    int programs;
    int rank;      /* the highest of any simplified sweep */
    ExactSum *sum; /* where a summing program's results are added */
    bool has_products;
    ProductWork products;
    int64_t resident_bytes[RESIDENT_BUFFERS];
} Work;

Features work_needs(const Work *work);

/* Uploads the slot's input, runs the sweeps and then the product, and downloads its output. */
typedef struct {
    int64_t input_bytes;
    int64_t output_bytes;
    Sweep sweep[MAX_SWEEPS];
    int sweeps;
    bool has_product;
    Product product;
} Step;

#endif
