/* Writes a narrowed program. Each node of the original is there in some forms: as it was, or in
 * lanes of some widths. The others are made from those when they are first needed. */
#ifndef KERNELS_HOST_LANE_WRITER_H
#define KERNELS_HOST_LANE_WRITER_H

#include "kernels/host/ranges.h"

enum { MOST_NARROWED_NODES = 1024 };

typedef struct {
    int plain;            /* a node of the original's kind, or NO_NODE */
    int in[KIND_u64 + 1]; /* likewise for each kind of lanes */
    Kind first;           /* the lanes in which it was computed, which hold it; or NO_LANES */
} Forms;

typedef struct {
    const Program *from;
    Program *to;
    Interval range[MOST_NARROWED_NODES];
    Forms forms[MOST_NARROWED_NODES];
} LaneWriter;

/* These take the original's node numbers, and return the new program's. */

/* Says that `node`, in any lanes or of the original's kind, is what `original` has become. */
void writer_define(LaneWriter *writer, int original, int node);

/* As the original had it. */
int writer_plain(LaneWriter *writer, int original);

/* The low bits of an integer that some lanes hold. */
int writer_lanes(LaneWriter *writer, int original, Kind lanes);

/* The same as an i64. */
int writer_i64(LaneWriter *writer, int original);

/* The low bits of a number. */
int writer_constant(LaneWriter *writer, Kind kind, i128 number);

/* The instruction that turns lanes into others. One that widens takes a flip and a base too. */
Opcode lane_conversion(Kind from, Kind to);

#endif
