/* What a product asks of an engine, by which `auto` chooses one. */
#ifndef PIPELINE_GEMM_DEMAND_H
#define PIPELINE_GEMM_DEMAND_H

#include "pipeline/gemm/state.h"

/* Needs the layout and the programs, but no blocks. */
Demand gemm_demand(const Gemm *self, const Result *result);

#endif
