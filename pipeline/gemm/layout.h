/* Lines a product's arrays up with its axes: those of the stack, then rows, columns and depth. */
#ifndef PIPELINE_GEMM_LAYOUT_H
#define PIPELINE_GEMM_LAYOUT_H

#include "pipeline/gemm/plan.h"
#include "pipeline/plan/tile_view.h"

/* An edge's arrays in the space of its panel or block. */
typedef struct {
    Edge edge;
    Shape shape;  /* of its value */
    IndexMap map; /* likewise, as if that were stored in C order */
    IndexMap source_map[MAX_EDGE_SOURCES];
} MappedEdge;

/* A or B. Its space is the stack's axes, then its lines and the depth, in the order in which its
 * largest source stores them. */
typedef struct {
    MappedEdge load;
    int largest;
    bool along_depth;            /* the depth comes last */
    int line_parts, depth_parts; /* 2 where a complex product doubles its panel, else 1 */
} GemmSide;

typedef struct {
    Shape stack;
    int64_t rows, columns, depth;
    GemmSide left, right;
    bool symmetric; /* the two sides are the same lines of the same real values */
    /* Its space is the stack's axes, then rows and columns. Its shape is the result's, without the
     * axis that a vector operand lacks. */
    MappedEdge store;
} GemmLayout;

void gemm_layout(const GemmJob *job, GemmLayout *layout);

/* Whether a source has an element of its own for each of the edge's. */
bool edge_source_is_full(const MappedEdge *mapped, int source);

/* Of one element of each source, or of each that is full. */
int64_t edge_element_bytes(const MappedEdge *mapped, bool only_full);

/* `stack` with two more axes. */
Box box_with_matrix(const Box *stack, int64_t first_start, int64_t first_size, int64_t second_start,
                    int64_t second_size);

#endif
