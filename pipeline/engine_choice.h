/* Opens the engine that the settings ask for, or that should finish the job first. */
#ifndef PIPELINE_ENGINE_CHOICE_H
#define PIPELINE_ENGINE_CHOICE_H

#include "pipeline/plan.h"
#include "pipeline/settings.h"

/* `settings->threads` must be set. `reason` says why the engine was chosen. Never opens a device
 * that could give other results than the host. */
Engine *choose_engine(const Plan *plan, const Settings *settings, const char **reason,
                      Error *error);

#endif
