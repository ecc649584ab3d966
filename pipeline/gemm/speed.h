/* Times a device on made-up products. A real block would be too dear a test: on a slow device it
 * can take longer than the whole job on a fast one. */
#ifndef PIPELINE_GEMM_SPEED_H
#define PIPELINE_GEMM_SPEED_H

#include "pipeline/gemm/schedule.h"

/* Gives the multiply-adds a second of an idle engine that is prepared for the schedule's work.
 * Spoils the resident buffers. Takes some tens of milliseconds. */
bool gemm_speed(const GemmSchedule *schedule, Engine *engine, double *speed, Error *error);

#endif
