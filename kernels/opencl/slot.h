/* A device's slot, and how a step's input gets there. */
#ifndef KERNELS_OPENCL_SLOT_H
#define KERNELS_OPENCL_SLOT_H

#include "kernels/opencl/expander.h"

typedef struct {
    cl_mem buffer[BUFFER_COUNT]; /* the resident ones are shared */
    cl_mem coded;                /* where coded boxes are uploaded to; or NULL */
    char *input;
    char *status; /* the output follows it */
    Chain uploads;
    Chain kernels;
    cl_event download;
    double queued_at;
} DeviceSlot;

/* Adds to the slot's uploads the step's coded boxes, and what lies between those and its copies. */
bool slot_upload(DeviceSlot *slot, const Step *step, Traffic *traffic, Error *error);

/* Adds to its kernels what puts the rest of the input in its place. */
bool slot_complete_input(DeviceSlot *slot, const Step *step, const Expander *expander,
                         Error *error);

#endif
