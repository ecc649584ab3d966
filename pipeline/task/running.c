/* Runs a planned task: decides --update, opens the sinks, gives them their memory, and commits. */
#include "core/sizes.h"
#include "pipeline/task/open_task.h"

/* All of a task's sinks, as one that takes as much memory. A thread writes one at a time. */
typedef struct {
    Sink sink;
    int count;
    int64_t least_kept; /* by any one, beyond the fixed overhead */
} SinkTotal;

static int64_t kept_bytes(const Sink *sink)
{
    return sink->standing_bytes + sink->description.bytes;
}

static int64_t chunk_bytes(const Sink *sink)
{
    return sink->chunks.rank > 0 ? shape_elements(&sink->chunks) * dtype_size(sink->dtype) : 0;
}

static void add_sink(SinkTotal *total, const Sink *sink)
{
    Sink *sum = &total->sink;
    if (total->count++ == 0) {
        *total = (SinkTotal){*sink, 1, kept_bytes(sink)};
        return;
    }
    total->least_kept = min64(total->least_kept, kept_bytes(sink));
    if (chunk_bytes(sink) > chunk_bytes(sum)) {
        sum->chunks = sink->chunks;
        sum->dtype = sink->dtype;
    }
    if (sink->standing_bytes > sum->standing_bytes)
        sum->standing = sink->standing;
    if (sink->description.bytes > sum->description.bytes)
        sum->description.file = sink->description.file;
    sum->coder_bytes = max64(sum->coder_bytes, sink->coder_bytes);
    sum->standing_bytes += sink->standing_bytes + min64(sum->overhead_bytes, sink->overhead_bytes);
    sum->overhead_bytes = max64(sum->overhead_bytes, sink->overhead_bytes);
    sum->description.bytes += sink->description.bytes;
}

static SinkTotal total_of_open_sinks(const Outputs *outputs)
{
    SinkTotal total = {0};
    for (int i = 0; i < outputs->count; i++)
        if (outputs->sink[i])
            add_sink(&total, outputs->sink[i]);
    return total;
}

static bool admit_sink(const void *context, const Sink *sink, Error *error)
{
    const OpenTask *self = context;
    SinkTotal total = total_of_open_sinks(&self->outputs);
    add_sink(&total, sink);
    return memory_settle(&(Account){0}, &self->task.settings, &self->workload.demand, &total.sink,
                         error);
}

static bool open_job(const OpenTask *self, Job *job, const Observer *observer, Error *error)
{
    SinkTotal total = total_of_open_sinks(&self->outputs);
    const Demand *demand =
        total.sink.takes_blocks ? &(Demand){.sources = 0} : &self->workload.demand;
    if (!job_reopen(job, demand, total.count > 0 ? &total.sink : NULL, self->task.settings,
                    observer, error))
        return false;
    /* A plan counts only the sink that it writes, so what the others keep is set aside. */
    int64_t others = min64(kept_bytes(&total.sink) - total.least_kept, job->memory.chunk_bytes);
    job->memory.chunk_bytes -= others;
    job->memory.used[USE_OTHER_OUTPUTS] = others;
    return true;
}

/* Tells of each once. Most are copied as the job is planned, but a pass may find the need too. */
static void note_spooled(const Operands *operands, const Observer *observer)
{
    for (int i = 0; i < operands->distinct_count; i++) {
        Source *source = operands->distinct[i];
        if (!source->is_spooled)
            continue;
        source->is_spooled = false;
        Text text = {0};
        text_printf(&text,
                    "%s: was copied whole to TMPDIR, since the job needs its length first, or "
                    "cannot read it once and in order",
                    source->label);
        observer->note(observer->context, "spool", text_string(&text));
        text_free(&text);
    }
}

static bool execute(OpenTask *self, const TaskWatcher *watcher, Statistics *statistics,
                    Error *error)
{
    const Workload *work = &self->workload;
    /* First, so that a bad output fails at once and a good one allocates while a device starts. */
    if (!outputs_open(&self->outputs, error))
        return false;
    note_spooled(&self->operands, &watcher->observer);
    Job job = {0};
    bool done = open_job(self, &job, &watcher->observer, error) &&
                work->run(work->context, &job, self->outputs.sink, error);
    job_close(&job);
    note_spooled(&self->operands, &watcher->observer);
    *statistics = job.statistics;
    if (watcher->end)
        watcher->end(watcher->observer.context, done);
    return done && outputs_commit(&self->outputs, error);
}

static void complete_options(OpenTask *self, const char *history)
{
    const Task *task = &self->task;
    const FileStamps *inputs = &self->operands.stamps;
    for (int i = 0; i < self->outputs.count; i++) {
        TaskOutput *output = &self->outputs.item[i];
        OutputOptions *options = &output->options;
        output->identity = job_identity(task, inputs, output->save, &output->name);
        options->job = inputs->has_stream ? NULL : output->identity.text;
        options->threads = job_threads(&task->settings);
        options->memory = (MemoryGate){memory_ceiling(&task->settings), admit_sink, self};
        options->history = history;
    }
}

bool task_contribute(OpenTask *self, const char *history, const char *identity,
                     const Observer *observer, Job *job, Error *error)
{
    const Workload *work = &self->workload;
    complete_options(self, history);
    self->outputs.item->options.job = identity;
    bool done = outputs_open(&self->outputs, error) &&
                (self->task.output.is_verbatim ||
                 (open_job(self, job, observer, error) &&
                  work->run(work->context, job, self->outputs.sink, error))) &&
                sink_commit(*self->outputs.sink, error);
    /* After a failure the engine may still hold on to the task. */
    if (!done)
        job_close(job);
    outputs_close_sinks(&self->outputs);
    return done;
}

bool task_run(OpenTask *self, const char *history, const TaskWatcher *watcher,
              Statistics *statistics, Error *error)
{
    const Task *task = &self->task;
    const FileStamps *inputs = &self->operands.stamps;
    complete_options(self, history);
    *statistics = (Statistics){.engine = "host", .device = "host"};
    statistics->was_current =
        task->output.update && outputs_are_current(&self->outputs, inputs->newest);
    if (statistics->was_current)
        return true;
    if (watcher->begin)
        watcher->begin(watcher->observer.context);
    bool done = execute(self, watcher, statistics, error);
    outputs_close_sinks(&self->outputs);
    return done;
}
