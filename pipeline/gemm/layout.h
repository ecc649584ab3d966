/* Lines a product's arrays up with its axes: those of the stack, then rows, columns and depth. */
#ifndef PIPELINE_GEMM_LAYOUT_H
#define PIPELINE_GEMM_LAYOUT_H

#include "pipeline/gemm/plan.h"
#include "pipeline/plan/axis_map.h"

/* A or B. Its space is the stack's axes, then its lines and the depth in their stored order. */
typedef struct {
    Source *source;
    AxisMap map;
    bool along_depth;            /* the depth comes last */
    int line_parts, depth_parts; /* 2 where a complex product doubles its panel, else 1 */
} GemmSide;

typedef struct {
    Shape stack;
    int64_t rows, columns, depth;
    GemmSide left, right;
    bool symmetric; /* the two sides are the same lines of the same real array */
    Shape result;   /* without the axis that a vector operand lacks */
    /* The space of these is the stack's axes, then rows and columns. */
    AxisMap result_map;
    AxisMap addend_map;
} GemmLayout;

void gemm_layout(const GemmJob *job, GemmLayout *layout);

/* `stack` with two more axes. */
Box box_with_matrix(const Box *stack, int64_t first_start, int64_t first_size, int64_t second_start,
                    int64_t second_size);

#endif
