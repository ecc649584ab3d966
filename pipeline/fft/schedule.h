/* The order of an FFT's tiles. A small block of lines takes one tile, and stays in its slot. A
 * large one is loaded piece by piece into the engine's memory, transformed there, and emitted piece
 * by piece. Either way a block is a part. */
#ifndef PIPELINE_FFT_SCHEDULE_H
#define PIPELINE_FFT_SCHEDULE_H

#include "pipeline/plan/plan.h"
#include "pipeline/plan/tiling.h"

/* In Work.program. */
enum { PROGRAM_LOAD, PROGRAM_EMIT, FFT_PROGRAMS };
/* Clear, load, transform and emit. */
enum { FFT_LAUNCHES_PER_TILE = 4 };

/* Where a block lies before and after its transform. */
typedef struct {
    BufferPlace input, output;
} FftPlaces;

/* The block that a device is working on. */
typedef struct {
    Box held;
    TileWalk loads, emits;
} FftPart;

/* Shapes and boxes are in the axes that the user sees. */
typedef struct {
    Source *source;
    IndexMap map;
    int axis;
    Transform transform;
    int64_t taken; /* elements of each line of the source */
    Shape lines;   /* with an extent of 1 along the axis; so too `block` */
    Shape block;
    Shape load, emit; /* the pieces */
    FftPlaces places;

    /* The rest is fft_schedule_start's to set. */
    TileWalk blocks;
    FftPart part[MAX_MEMBERS];
    double elements_done;
} FftSchedule;

/* How many lines lie side by side, along the later axes. */
int64_t fft_lines_across(const FftSchedule *schedule);

/* What one line of a resident block takes. */
int64_t fft_line_bytes(const Transform *transform);

void fft_schedule_start(FftSchedule *schedule);

/* The contract of PlanOps.next. */
bool fft_schedule_next(FftSchedule *schedule, const Plan *plan, Tile *tile);

#endif
