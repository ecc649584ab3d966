/* Opens the engine that the settings ask for, or that should finish the job first. */
#ifndef PIPELINE_RUN_ENGINE_CHOICE_H
#define PIPELINE_RUN_ENGINE_CHOICE_H

#include "pipeline/plan/plan.h"
#include "pipeline/settings.h"

typedef struct {
    char text[224];
} Reason;

/* `settings->threads` must be set. `reason` says why the engine was chosen. Never opens an engine
 * that lacks one of the job's kinds of launch, or a device without float64 for data of that type,
 * and starts none that it does not expect to use. */
Engine *choose_engine(const Demand *demand, const Settings *settings, Reason *reason, Error *error);

/* Whether an engine that was chosen under these settings, for work that needed `known`, is a device
 * that they ask for and can do this work too. */
bool engine_can_stay(const Engine *engine, Features known, const Demand *demand,
                     const Settings *settings);

#endif
