/* Matrix products on the host: CBLAS where it is installed and pays, else plain loops. */
#ifndef KERNELS_HOST_PRODUCT_H
#define KERNELS_HOST_PRODUCT_H

#include "kernels/host/blas.h"
#include "kernels/host/scratch.h"
#include "kernels/work.h"

typedef struct {
    Kind element;
    bool is_signed[2];
    int threads; /* that share one product */
    int callers; /* that may multiply at once */
    bool has_blas;
    Blas blas;
    Scratch *workspaces; /* for the limbs of integers, one for each thread that may call the BLAS */
    int64_t workspace_count, workspace_bytes;
    const char *description;
} HostMultiplier;

bool host_multiplier_open(HostMultiplier *multiplier, const ProductWork *work, int threads,
                          Error *error);

/* Accepts one that is all zeros, or failed to open. */
void host_multiplier_close(HostMultiplier *multiplier);

/* For one term of a product of this shape on one core, roughly. */
double host_seconds_per_term(Kind element, int64_t rows, int64_t columns, int64_t depth);

void host_multiply(const HostMultiplier *multiplier, const Product *product,
                   char *const buffer[BUFFER_COUNT]);

/* Takes the sums that host_multiply left for a partial product to BUFFER_PRODUCT. */
void host_add_partial(const HostMultiplier *multiplier, const Product *product,
                      char *const buffer[BUFFER_COUNT]);

#endif
