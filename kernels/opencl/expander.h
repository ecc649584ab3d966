/* The kernel that decodes a CodedBox. */
#ifndef KERNELS_OPENCL_EXPANDER_H
#define KERNELS_OPENCL_EXPANDER_H

#include "core/coded_box.h"
#include "kernels/engine.h"
#include "kernels/opencl/runtime.h"

/* What a damaged block leaves in the first status word. No program's fault looks like it. */
enum { STATUS_DAMAGED = 0 };

typedef struct {
    cl_kernel kernel; /* the owner releases it */
    int64_t lanes;
    Verdict verdict;
} Expander;

bool expander_suits(const Device *device);

/* Builds and tries the kernel, unless that is done. It may be used only if the verdict is right. */
bool expander_open(Expander *expander, const Runtime *runtime, Error *error);

/* The offsets are in bytes: a multiple of READ_ALIGNMENT, and one of the elements' size. */
typedef struct {
    cl_mem coded;
    int64_t coded_offset;
    cl_mem dense;
    int64_t dense_offset;
    cl_mem status;
} ExpanderPlaces;

bool expander_launch(const Expander *expander, const CodedBox *box, ExpanderPlaces places,
                     Chain *chain, Error *error);

/* In expander_trial.c: the TrialFunction for an Expander. */
bool expander_trial(Trial *trial, const void *expander);

#endif
