/* The order of a matrix product's tiles.
 *
 * The job is a sequence of products of resident panels. Before each, its tiles load whichever
 * panels have changed, piece by piece. The same tiles emit the block that the previous product
 * completed, so that reading and writing overlap. The last of them carries the product itself.
 *
 * Each block of the result is a part, and a device keeps its panels from one to the next.
 *
 * Where the host's threads multiply side by side, one tile instead loads all the panels that it
 * owns, multiplies, and emits its own sums. What is resident has tiles of its own in between. */
#ifndef PIPELINE_GEMM_SCHEDULE_H
#define PIPELINE_GEMM_SCHEDULE_H

#include "pipeline/gemm/blocks.h"
#include "pipeline/gemm/panels.h"
#include "pipeline/plan/tiling.h"

/* The job's programs, in Work.program; the first two also number the resident buffers. */
enum { PROGRAM_LEFT, PROGRAM_RIGHT, PROGRAM_EMIT, GEMM_PANELS };
/* Only several devices need this one, to be timed. */
enum { PROGRAM_FILL = GEMM_PANELS, GEMM_PROGRAMS };

/* How a buffer is filled or drained. */
typedef struct {
    int source[MAX_EDGE_SOURCES]; /* its edge's, in the plan's list */
    BufferPlace place;
    bool is_owned; /* by one tile, so that its piece is all of it */
    Shape piece;
    int64_t element_size; /* of what one launch stores for an element */
    Shape cluster; /* of whole chunks; its pieces come in turn, so that few chunks need caching */
} Panel;

/* What is in one on some device, and the pieces that have yet to move. */
typedef struct {
    bool holds;
    Box held;
    TileWalk clusters;
    TileWalk walk;
} PanelState;

typedef struct {
    TileWalk stacks;
    Box stack;
    TileWalk products; /* over the outer and inner axis of the result, and the depth */
} ProductWalk;

/* How far one device has come. */
typedef struct {
    ProductWalk walk;
    PanelState panel[GEMM_PANELS];
    bool product_waits; /* for its panels */
    Product product;
    Box block;
} GemmCursor;

struct GemmSchedule {
    GemmLayout layout;
    Blocks blocks;
    Shape stack_block;
    Panel panel[GEMM_PANELS];
    int64_t partial_offset; /* in a slot's input, of sums that a tile adds to the resident ones */
    int devices;
    bool only_names_pieces; /* of the result, as the tile's box in a block's axes; it emits none */

    /* The rest is gemm_schedule_start's to set. */
    ProductWalk walk; /* at the next block that no device has */
    GemmCursor cursor[MAX_MEMBERS];
    bool multiplies; /* the last tile did, side by side with all since the first `before_turn` */
    int64_t issued, before_turn;
    double work_done, work_total;
};

/* The blocks of the result, each with all its depth. */
int64_t gemm_schedule_blocks(const GemmSchedule *schedule);

void gemm_schedule_start(GemmSchedule *schedule);

/* The contract of PlanOps.next. */
bool gemm_schedule_next(GemmSchedule *schedule, const Plan *plan, Tile *tile);

/* The contract of PlanOps.locate. */
Box gemm_schedule_locate(const GemmSchedule *schedule, const Tile *tile, const Outcome *outcome);

/* The edge that a program loads or stores. */
const MappedEdge *gemm_edge(const GemmLayout *layout, int program);

/* The box of a side's space that a product over these matrices, lines and depths needs. */
Box gemm_panel_box(const GemmSide *side, Box stack, int64_t first_line, int64_t lines,
                   int64_t first_depth, int64_t depth);

/* The real product of panels of these sizes. */
Product gemm_product(const GemmSchedule *schedule, const Box *stack, int64_t rows, int64_t columns,
                     int64_t depth);

#endif
