/* Tells an observer which kernels an engine uses, and how long they took to get ready. */
#ifndef PIPELINE_RUN_ENGINE_NOTES_H
#define PIPELINE_RUN_ENGINE_NOTES_H

#include "pipeline/run/observer.h"

/* Call it once engine_await has succeeded. */
void note_kernels(Engine *engine, const Observer *observer);

/* Tells of what has been set up since the last call. */
void note_setup(Engine *engine, const Observer *observer);

#endif
