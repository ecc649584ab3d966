/* The order of an FFT's tiles. A block of lines is loaded piece by piece into the engine's memory,
 * transformed there, and stored piece by piece. A small block takes one tile. */
#ifndef PIPELINE_FFT_SCHEDULE_H
#define PIPELINE_FFT_SCHEDULE_H

#include "pipeline/plan/plan.h"
#include "pipeline/plan/tiling.h"

/* In Work.program. Only irfft has the last. */
enum { PROGRAM_LOAD, PROGRAM_EMIT, PROGRAM_UNMIRRORED, FFT_PROGRAMS };
enum { FFT_LAUNCHES_PER_TILE = 6 };

/* Shapes and boxes are in the axes that the user sees. */
typedef struct {
    Source *source;
    AxisMap map;
    int axis;
    int64_t length;
    int64_t taken, given; /* of each line: elements of the input, and of the result */
    bool is_half;         /* the input is half of a spectrum */
    int element_size;     /* of the lines */
    Shape lines;          /* with an extent of 1 along the axis; so too `block` */
    Shape block;
    Shape load, emit; /* the pieces */

    /* The rest is fft_schedule_start's to set. */
    TileWalk blocks, loads, emits;
    Box held;
    double elements_done;
} FftSchedule;

/* How many lines lie side by side, along the later axes. */
int64_t fft_lines_across(const FftSchedule *schedule);

void fft_schedule_start(FftSchedule *schedule);

/* The contract of PlanOps.next. */
bool fft_schedule_next(FftSchedule *schedule, const Plan *plan, Tile *tile);

#endif
