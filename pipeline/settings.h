/* The user's choices about where a job runs and what it may use. */
#ifndef PIPELINE_SETTINGS_H
#define PIPELINE_SETTINGS_H

#include "core/string_list.h"
#include "core/text.h"
#include "kernels/engine.h"

/* Or an index into the list of devices. */
enum { DEVICE_AUTO = -1, DEVICE_GPU = -2, DEVICE_OPENCL = -3, DEVICE_HOST = -4 };

/* Apart from `device`, 0 asks for the default. */
typedef struct {
    int device;
    int64_t memory;
    int64_t device_memory;
    int64_t chunk_bytes;
    int queues;
    int threads;
    int local_rank; /* among the runs that share this machine, so that each takes its own device */
    int devices;    /* how many indexes were given; `device` is the first */
    int device_list[MAX_MEMBERS];
    bool tests_device; /* sets Device.is_under_test */
} Settings;

/* For a job that is one of many, each on another variable: it does without the named axes that its
 * own lacks. See formula/named_axes.h. */
typedef struct {
    bool has_dates;                    /* along some axis */
    const StringList *auxiliary_dates; /* as in Entry; may be NULL */
    bool lacks_axis;     /* set when the job fails for an axis's number that is out of range */
    Text *numbered_axes; /* gets what the axes' numbers have meant; may be NULL */
} BatchMember;

#endif
