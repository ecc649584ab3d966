/* A routine is a kernel that is written by hand, once for the host and once for devices: a sort, a
 * scan or a filter. This is all that the engines know of it. Each kind extends Routine with its own
 * parameters. */
#ifndef KERNELS_ROUTINE_H
#define KERNELS_ROUTINE_H

#include "core/shape.h"
#include "core/text.h"
#include "kernels/buffers.h"
#include "kernels/program.h"

enum { MAX_ROUTINES = 16, MAX_ROUTINE_KERNELS = 8 };
enum { MAX_ROUTINE_ARRAYS = 6, MAX_ROUTINE_ARGUMENTS = 8 };

typedef struct Routine Routine;
typedef struct DeviceRoutine DeviceRoutine;
typedef struct DeviceCall DeviceCall;
typedef struct RoutineTrial RoutineTrial;

/* The first arrays of a routine that has RoutineOps.workspace. */
enum { ROUTINE_OUTPUT, ROUTINE_WORKSPACE, ROUTINE_INPUT };

/* An array that a launch works on. */
typedef struct {
    BufferPlace place;
    Box box; /* which part of a larger array it is, if the routine needs to know */
} RoutineArray;

/* What the arrays and the arguments mean is the routine's to say. It cannot fault. */
typedef struct {
    int routine; /* in the Work */
    int arrays;
    RoutineArray array[MAX_ROUTINE_ARRAYS];
    int64_t argument[MAX_ROUTINE_ARGUMENTS];
} RoutineLaunch;

/* The types that the device's half needs are in opencl/routine.h. */
typedef struct {
    /* On the host, where `data` has the arrays. Threads may call it at once. */
    void (*run)(const Routine *self, const RoutineLaunch *launch, void *const *data);
    /* Fills in the device's kernels. */
    bool (*build)(const Routine *self, DeviceRoutine *device, Error *error);
    bool (*queue)(const Routine *self, const DeviceCall *call, Error *error);
    /* Compares the two halves on made-up values; see opencl/routine_trial.h. */
    bool (*trial)(const Routine *self, RoutineTrial *trial);
    /* Its bytes, for arrays of these sizes. NULL if the host's half needs no workspace. */
    int64_t (*workspace)(const Routine *self, const Shape *output, const Shape *input,
                         bool on_device);
} RoutineOps;

struct Routine {
    const RoutineOps *ops;
    Features needs;
    uint64_t variant;  /* tells apart routines whose kernels are the same, but not their trials */
    const void *table; /* constants, such as a filter's weights, that a device gets a copy of */
    int64_t table_bytes;
    char notes[128]; /* for -v: what it does, and by which method */
};

/* Runs a launch on the host. */
void routine_run(const Routine *routine, const RoutineLaunch *launch,
                 char *const buffer[BUFFER_COUNT]);

/* RoutineOps.workspace for a launch's arrays. */
int64_t routine_workspace(const Routine *routine, const RoutineLaunch *launch, bool on_device);

#endif
