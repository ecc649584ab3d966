/* A shard of an FFT: a block of its lines. */
#ifndef PIPELINE_SHARD_FFT_SHARE_H
#define PIPELINE_SHARD_FFT_SHARE_H

#include "pipeline/fft/plan.h"
#include "pipeline/shard/share.h"

Share *fft_share_open(const FftJob *job, const Result *result, const OutputOptions *output,
                      Error *error);

#endif
