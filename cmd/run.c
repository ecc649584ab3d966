#include "cmd/run.h"

#include "cmd/console.h"
#include "cmd/history.h"
#include "cmd/job_identity.h"
#include "cmd/progress.h"
#include "cmd/report.h"
#include "cmd/side_files.h"
#include "cmd/trace.h"
#include "core/machine.h"
#include "pipeline/run/memory.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct {
    bool verbose;
    Progress progress;
    Trace trace;
    StagedFile report;
    Text history;
    Legend legend;
} Run;

static void on_span(void *context, const Span *span)
{
    trace_add(&((Run *)context)->trace, span);
}

static void on_progress(void *context, double fraction, const Statistics *so_far)
{
    progress_update(&((Run *)context)->progress, fraction,
                    so_far->bytes_read + so_far->bytes_written);
}

static void on_note(void *context, const char *topic, const char *text)
{
    if (((Run *)context)->verbose)
        console_say("%-9s %s", topic, text);
}

static bool begin(Run *run, const Task *task, const Options *options, Error *error)
{
    if (!side_files_check(options, task->operand, task->operands, error))
        return false;
    history_add(&run->history, options->arguments);
    if (run->history.failed)
        return fail_no_memory(error);
    return (!options->report || staged_file_open(&run->report, options->report, true, error)) &&
           (!options->trace || trace_open(&run->trace, options->trace, options->started, error));
}

static bool execute(Run *run, const Task *task, const OutputName *output, const Options *options,
                    Statistics *statistics, Error *error)
{
    bool text_on_terminal = strcmp(output->path, "-") == 0 && isatty(STDOUT_FILENO);
    if (!options->quiet && (options->progress || (isatty(STDERR_FILENO) && !text_on_terminal)))
        run->progress = progress_begin(options->progress);
    /* First, so that a bad output fails at once and a good one allocates while a device starts. */
    Sink *sink = task->result ? sink_open(output, task->result, error) : NULL;
    if (task->result && !sink)
        return false;
    Observer observer = {on_span, on_progress, on_note, run};
    Job job;
    const Demand *demand = sink && sink->takes_blocks ? &(Demand){.sources = 0} : &task->demand;
    bool done = job_open(&job, demand, sink, options->settings, &observer, error) &&
                task->run(task->context, &job, sink, error);
    job_close(&job);
    *statistics = job.statistics;
    progress_end(&run->progress, done);
    done = done && (!sink || sink_commit(sink, error));
    if (done && sink)
        run->legend = sink->legend;
    sink_close(sink);
    return done;
}

static bool conclude(Run *run, const Statistics *statistics, const Options *options, Error *error)
{
    Interval whole = {options->started, clock_seconds()};
    /* Only for someone who watches: cron would mail it. */
    if (run->legend.is_drawn && !options->quiet && (run->verbose || isatty(STDERR_FILENO)))
        report_say_legend(&run->legend);
    if (run->verbose)
        report_say(statistics, whole);
    return ((!options->report || report_write(&run->report, statistics, &run->legend,
                                              options->warnings, whole, error)) &&
            (!options->trace || trace_commit(&run->trace, error))) ||
           fail(error, error->kind, "%s; the output itself is complete", error->message);
}

typedef struct {
    const Settings *settings;
    const Demand *demand;
} Needs;

static bool admit_sink(const void *context, const Sink *sink, Error *error)
{
    const Needs *needs = context;
    return memory_settle(&(JobMemory){0}, needs->settings, needs->demand, sink, error);
}

bool run_task(const Task *task, const Options *options, Error *error)
{
    Run run = {
        .verbose = options->verbose && !options->quiet, .report.fd = -1, .trace.file.fd = -1};
    JobIdentity identity = job_identity(options, task->inputs);
    OutputOptions settled = options->output;
    OutputName output = options->target;
    output.options = &settled;
    bool done = begin(&run, task, options, error);
    settled.threads = job_threads(&options->settings);
    Needs needs = {&options->settings, &task->demand};
    settled.memory = (MemoryGate){memory_ceiling(&options->settings), admit_sink, &needs};
    settled.history = run.history.data;
    settled.job = task->inputs->has_stream ? NULL : identity.text;
    Statistics statistics = {.engine = "host", .device = "host"};
    statistics.was_current =
        done && settled.update && output_is_current(&output, task->inputs->newest);
    done = done &&
           (statistics.was_current || execute(&run, task, &output, options, &statistics, error)) &&
           conclude(&run, &statistics, options, error);
    staged_file_close(&run.report);
    trace_close(&run.trace);
    text_free(&run.history);
    return done;
}

static bool run_own_share(void *share, Job *job, Sink *sink, Error *error)
{
    return share_run(share, job, sink, error);
}

bool run_share(Share *share, const Task *whole, const Options *options, Error *error)
{
    if (!share)
        return false;
    /* Parts fit together only if they were cut alike. */
    FileStamps stamps = *whole->inputs;
    digest_add_string(&stamps.digest, digest_text(share->cut.grid).text);
    Task task = {&stamps,       whole->operand, whole->operands, share->demand, &share->result,
                 run_own_share, share};
    bool done = run_task(&task, options, error);
    share_close(share);
    return done;
}
