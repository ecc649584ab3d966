#include "cmd/run.h"

#include "cmd/console.h"
#include "cmd/history.h"
#include "cmd/progress.h"
#include "cmd/report.h"
#include "cmd/side_files.h"
#include "cmd/trace.h"
#include "core/machine.h"

#include <unistd.h>

typedef struct {
    const Options *options;
    bool verbose;
    bool prints_on_terminal;
    Progress progress;
    Trace trace;
    StagedFile report;
    Text history;
} Run;

static void on_span(void *context, const Span *span)
{
    trace_add(&((Run *)context)->trace, span);
}

static void on_setup(void *context, const SetupStep *step)
{
    trace_add_setup(&((Run *)context)->trace, step);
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

static void on_begin(void *context)
{
    Run *run = context;
    const Options *options = run->options;
    if (!options->quiet &&
        (options->progress || (isatty(STDERR_FILENO) && !run->prints_on_terminal)))
        run->progress = progress_begin(options->progress);
}

static void on_end(void *context, bool done)
{
    progress_end(&((Run *)context)->progress, done);
}

static bool prepare(Run *run, const Script *script, const Outputs *outputs, Error *error)
{
    const Options *options = run->options;
    for (int i = 0; i < outputs->count; i++)
        run->prints_on_terminal |=
            strcmp(outputs->item[i].name.path, "-") == 0 && isatty(STDOUT_FILENO);
    history_add(&run->history, options->arguments);
    if (script->file)
        history_add_lines(&run->history, script->text);
    if (run->history.failed)
        return fail_no_memory(error);
    return (!options->report || staged_file_open(&run->report, options->report, true, error)) &&
           (!options->trace || trace_open(&run->trace, options->trace, options->started, error));
}

static bool warn_of_driver(const Statistics *statistics, const Options *options, Error *error)
{
    return statistics->verdict != VERDICT_WRONG ||
           warnings_add(
               options->warnings, error,
               "a kernel gave wrong answers in its trial on %s, so the host did that work; "
               "see 'gpuproc devices --test', or use --device host",
               statistics->device);
}

static bool conclude(Run *run, const Outputs *outputs, const Statistics *statistics, Error *error)
{
    const Options *options = run->options;
    Interval whole = {options->started, clock_seconds()};
    const Legend *first = &outputs->item->legend;
    for (int i = 0; i < outputs->count; i++) {
        const Legend *legend = &outputs->item[i].legend;
        first = first->is_drawn ? first : legend;
        /* Only for someone who watches: cron would mail it. */
        if (legend->is_drawn && !options->quiet && (run->verbose || isatty(STDERR_FILENO)))
            report_say_legend(legend);
    }
    if (run->verbose)
        report_say(statistics, whole);
    return (warn_of_driver(statistics, options, error) &&
            (!options->report ||
             report_write(&run->report, statistics, first, options->warnings, whole, error)) &&
            (!options->trace || trace_commit(&run->trace, error))) ||
           fail(error, error->kind, "%s; the output itself is complete", error->message);
}

/* Of the task or the batch, one is NULL. */
static bool show(OpenTask *task, Batch *batch, const Options *options, Error *error)
{
    const Outputs *outputs = task ? &task->outputs : &batch->outputs;
    Run run = {options, options->verbose && !options->quiet, .report.fd = -1, .trace.file.fd = -1};
    TaskWatcher watcher = {{on_span, on_progress, on_note, on_setup, &run}, on_begin, on_end};
    Statistics statistics;
    bool done = prepare(&run, task ? &task->task.script : &batch->task.script, outputs, error) &&
                (task ? task_run(task, run.history.data, &watcher, &statistics, error)
                      : batch_run(batch, run.history.data, &watcher, &statistics, error)) &&
                conclude(&run, outputs, &statistics, error);
    staged_file_close(&run.report);
    trace_close(&run.trace);
    text_free(&run.history);
    return done;
}

bool run_and_show(OpenTask *task, const Options *options, Error *error)
{
    return side_files_check(options, task, error) && show(task, NULL, options, error);
}

bool run_batch_and_show(Batch *batch, const Options *options, Error *error)
{
    return show(NULL, batch, options, error);
}
