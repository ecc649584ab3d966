/* What a run tells its caller, while it goes and when it is done. */
#ifndef PIPELINE_RUN_OBSERVER_H
#define PIPELINE_RUN_OBSERVER_H

#include "kernels/engine.h"

/* What happens to a tile on its way through the ring. */
typedef enum {
    PHASE_READ,
    PHASE_UPLOAD,
    PHASE_KERNEL,
    PHASE_DOWNLOAD,
    PHASE_WRITE,
    PHASE_COUNT
} Phase;

/* A phase's work on one tile. */
typedef struct {
    Phase phase;
    int lane; /* the thread or device, from 0 within the phase */
    int64_t tile;
    Interval time;
} Span;

typedef struct {
    char name[256];
    int64_t tiles;
} DeviceShare;

typedef struct {
    const char *engine;
    char device[MAX_MEMBERS * 258]; /* their names, joined */
    int devices;                    /* 0 if no engine was opened */
    DeviceShare share[MAX_MEMBERS];
    Interval streaming; /* from the first read to the last write */
    int64_t bytes_read; /* of elements, before any compression; so too bytes_written */
    int64_t bytes_written;
    int64_t bytes_uploaded, bytes_downloaded; /* to and from all devices */
    int64_t tiles;
    int64_t chunks_decoded; /* by our codecs, and not the HDF5 library's */
    int passes;             /* over the inputs */
    /* The time that the phase's lanes worked, on average; or its one-at-a-time part, if longer. Of
     * several devices, the busiest counts. */
    double busy[PHASE_COUNT];
    Verdict verdict;  /* the worst of any kernel on a device */
    bool was_current; /* so that --update did nothing */
} Statistics;

/* The functions are never called by two threads at once. */
typedef struct {
    void (*span)(void *context, const Span *span);
    /* `fraction` is negative if the length is unknown. */
    void (*progress)(void *context, double fraction, const Statistics *so_far);
    /* A line about a decision, for -v. */
    void (*note)(void *context, const char *topic, const char *text);
    /* Something that a device did to get ready. */
    void (*setup)(void *context, const SetupStep *step);
    void *context;
} Observer;

/* Ignores all that it hears. */
extern const Observer SILENT_OBSERVER;

#endif
