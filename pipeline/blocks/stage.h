/* The stage of an operation that has a BlockKernel. Its Op sets `fuses_store`. */
#ifndef PIPELINE_BLOCKS_STAGE_H
#define PIPELINE_BLOCKS_STAGE_H

#include "pipeline/blocks/kernel.h"
#include "pipeline/graph/planner.h"
#include "pipeline/pass/edge.h"

/* Completes the kernel for a node whose inputs have these types. `wanted` is --dtype, or
 * DTYPE_NONE. It starts with each input in its held type and in C order, and with all axes whole.
 * The routine lives in the graph's memory. A failure is made to point at the node. */
typedef bool BlockChooser(Graph *graph, const Node *node, const SideType *type, DType wanted,
                          BlockKernel *kernel);

/* The contract of Op.open_stage. */
Stage *block_stage_open(Planner *planner, Node *node, const Storing *storing, BlockChooser *choose);

/* The bytes that the smallest block of an operation can count on, with its inputs and workspace.
 * One that would need more takes another way. */
int64_t block_room(const Graph *graph);

/* The elements that fit in that room, whatever their type, with a result and some workspace each.
 */
int64_t block_longest_line(const Graph *graph);

/* Whether a block holds enough of so many interleaved lines to be read and written in long runs. */
bool block_holds_lines(const Graph *graph, int64_t length, int64_t lines);

#endif
