/* What OpenCL lets a device go without. */
#ifndef KERNELS_FEATURES_H
#define KERNELS_FEATURES_H

#include <stdbool.h>

/* Those that a device has, or that some work needs because kernels cannot make up for them. */
typedef struct {
    bool float64;
    bool float32_subnormals;
    bool float32_exact_rounding; /* of division and square roots */
} Features;

void features_add(Features *features, Features more);

/* Those of `needs` that are not on `offer`, in words; or NULL. */
const char *features_lacking(Features offer, Features needs);

#define ALL_FEATURES ((Features){true, true, true})

#endif
