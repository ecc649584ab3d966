/* Fourier transforms on the host, by FFTW. */
#ifndef KERNELS_HOST_TRANSFORM_H
#define KERNELS_HOST_TRANSFORM_H

#include "kernels/work.h"

typedef struct HostTransformer HostTransformer;

TransformCosting host_transform_cost;

/* Roughly the seconds that one core takes for each line. */
double host_seconds_per_line(const Transform *transform);

/* Call it after the job's other large allocations: FFTW aborts if memory runs
 * out, so this fails unless there is room for all that it will take. */
HostTransformer *host_transformer_open(const Transform *transform, Error *error);

/* Shares the lines among up to `threads` threads. Several may call it at once, and they wait if
 * more than Transform.at_once are at work. */
void host_transform(HostTransformer *transformer, const TransformLaunch *launch,
                    char *const buffer[BUFFER_COUNT], int threads);

/* Accepts NULL. */
void host_transformer_close(HostTransformer *transformer);

#endif
