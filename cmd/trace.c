#include "cmd/trace.h"

#include "cmd/report.h"

#include <inttypes.h>

enum { PENDING_BYTES = 1 << 16, LANES_PER_STAGE = 10000 };

bool trace_open(Trace *trace, const char *path, double origin, Error *error)
{
    trace->origin = origin;
    text_add(&trace->pending, "{\"traceEvents\": [\n"
                              "{\"ph\": \"M\", \"pid\": 1, \"name\": \"process_name\", "
                              "\"args\": {\"name\": \"gpuproc\"}}");
    return staged_file_open(&trace->file, path, true, error);
}

static void flush(Trace *trace)
{
    if (trace->error.kind == ERROR_NONE)
        staged_file_append(&trace->file, &trace->pending, &trace->error);
    text_clear(&trace->pending);
}

void trace_add(Trace *trace, const Span *span)
{
    if (trace->file.fd < 0)
        return;
    const char *name = phase_name(span->phase);
    int first_track = ((int)span->phase + 1) * LANES_PER_STAGE;
    for (int *lane = &trace->named_lanes[span->phase]; *lane <= span->lane; ++*lane)
        text_printf(&trace->pending,
                    ",\n{\"ph\": \"M\", \"pid\": 1, \"tid\": %d, \"name\": \"thread_name\", "
                    "\"args\": {\"name\": \"%s %d\"}}",
                    first_track + *lane, name, *lane);
    text_printf(&trace->pending,
                ",\n{\"ph\": \"X\", \"pid\": 1, \"tid\": %d, \"name\": \"%s\", \"ts\": %.3f, "
                "\"dur\": %.3f, \"args\": {\"chunk\": %" PRId64 "}}",
                first_track + span->lane, name, 1e6 * (span->time.start - trace->origin),
                1e6 * (span->time.end - span->time.start), span->tile);
    if (trace->pending.length >= PENDING_BYTES)
        flush(trace);
}

/* As an asynchronous event, since such steps overlap and belong to no lane. */
void trace_add_setup(Trace *trace, const SetupStep *step)
{
    if (trace->file.fd < 0)
        return;
    trace->setup_steps++;
    for (int is_end = 0; is_end < 2; is_end++)
        text_printf(&trace->pending,
                    ",\n{\"ph\": \"%c\", \"pid\": 1, \"tid\": 1, \"cat\": \"setup\", \"id\": %d, "
                    "\"name\": \"%s\", \"ts\": %.3f}",
                    is_end ? 'e' : 'b', trace->setup_steps, step->name,
                    1e6 * ((is_end ? step->time.end : step->time.start) - trace->origin));
}

bool trace_commit(Trace *trace, Error *error)
{
    text_add(&trace->pending, "\n]}\n");
    flush(trace);
    if (trace->error.kind == ERROR_NONE)
        return staged_file_commit(&trace->file, false, error);
    *error = trace->error;
    return false;
}

void trace_close(Trace *trace)
{
    staged_file_close(&trace->file);
    text_free(&trace->pending);
}
