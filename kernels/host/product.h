/* Matrix products on the host: CBLAS for floats where it is installed, else plain loops. */
#ifndef KERNELS_HOST_PRODUCT_H
#define KERNELS_HOST_PRODUCT_H

#include "kernels/host/blas.h"
#include "kernels/work.h"

typedef struct {
    Kind element;
    bool is_signed[2];
    int threads; /* that share one product */
    int callers; /* that may multiply at once */
    bool has_blas;
    Blas blas;
    const char *description;
} HostMultiplier;

HostMultiplier host_multiplier(const ProductWork *work, int threads);

void host_multiply(const HostMultiplier *multiplier, const Product *product,
                   char *const buffer[BUFFER_COUNT]);

/* Takes the sums that host_multiply left for a partial product to BUFFER_PRODUCT. */
void host_add_partial(const HostMultiplier *multiplier, const Product *product,
                      char *const buffer[BUFFER_COUNT]);

#endif
