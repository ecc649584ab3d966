/* The timeline of a run, in the Trace Event format that Perfetto opens. */
#ifndef CMD_TRACE_H
#define CMD_TRACE_H

#include "formats/files/staged_file.h"
#include "pipeline/run/observer.h"

/* Set file.fd to -1 before any call. */
typedef struct {
    StagedFile file;
    double origin;
    Text pending;
    int named_lanes[PHASE_COUNT];
    int setup_steps;
    Error error; /* of the first failed write */
} Trace;

/* Times will count from `origin`. */
bool trace_open(Trace *trace, const char *path, double origin, Error *error);

/* These do nothing unless the trace is open. */
void trace_add(Trace *trace, const Span *span);
void trace_add_setup(Trace *trace, const SetupStep *step);

bool trace_commit(Trace *trace, Error *error);
void trace_close(Trace *trace);

#endif
