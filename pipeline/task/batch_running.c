/* Runs the tasks of a batch in turn into one file, and commits that. */
#include "core/machine.h"
#include "core/sizes.h"
#include "formats/chunks/buffer_pool.h"
#include "pipeline/task/batch_item.h"

#include <stdio.h>

typedef struct {
    Batch *batch;
    const char *history;
    const Observer *outer;
    Observer observer; /* of one task, which tells the outer one of the whole batch */
    Job job;           /* whose engine may serve the next task too */
    Statistics *total;
    double bytes, bytes_done, bytes_due; /* of all items, of those so far, and of the current one */
} Running;

static void on_span(void *context, const Span *span)
{
    const Running *self = context;
    Span later = *span;
    later.tile += self->total->tiles;
    self->outer->span(self->outer->context, &later);
}

static void on_setup(void *context, const SetupStep *step)
{
    const Running *self = context;
    self->outer->setup(self->outer->context, step);
}

static void on_progress(void *context, double fraction, const Statistics *so_far)
{
    const Running *self = context;
    Statistics sum = {.bytes_read = self->total->bytes_read + so_far->bytes_read,
                      .bytes_written = self->total->bytes_written + so_far->bytes_written};
    self->outer->progress(self->outer->context,
                          (self->bytes_done + fmax(fraction, 0) * self->bytes_due) / self->bytes,
                          &sum);
}

static void on_note(void *context, const char *topic, const char *text)
{
    const Running *self = context;
    self->outer->note(self->outer->context, topic, text);
}

/* The sum names a device if any task has used one. */
static void add_statistics(Statistics *total, const Statistics *own)
{
    total->verdict = verdict_worse(total->verdict, own->verdict);
    bool is_same = strcmp(total->device, own->device) == 0;
    if (!is_same && (total->devices == 0 || strcmp(own->engine, "host") != 0)) {
        total->engine = own->engine;
        total->devices = own->devices;
        memcpy(total->device, own->device, sizeof total->device);
        memcpy(total->share, own->share, sizeof total->share);
    }
    for (int i = 0; is_same && i < own->devices; i++) {
        memcpy(total->share[i].name, own->share[i].name, sizeof own->share[i].name);
        total->share[i].tiles += own->share[i].tiles;
        total->devices = own->devices;
    }
    if (own->tiles > 0)
        total->streaming =
            (Interval){(total->tiles > 0 ? total : own)->streaming.start, own->streaming.end};
    total->bytes_read += own->bytes_read;
    total->bytes_written += own->bytes_written;
    total->bytes_uploaded += own->bytes_uploaded;
    total->bytes_downloaded += own->bytes_downloaded;
    total->tiles += own->tiles;
    total->chunks_decoded += own->chunks_decoded;
    total->passes = (int)max64(total->passes, own->passes);
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        total->busy[phase] += own->busy[phase];
}

static bool run_item(Running *self, const BatchItem *item, Error *error)
{
    Batch *batch = self->batch;
    char text[PATH_MAX + 32];
    bool is_carried = false;
    item_path(batch, item, text);
    if (item->treatment == TREATMENT_COPY_UNLESS_CARRIED && batch->held.ops &&
        !batch->held.ops->holds(&batch->held, text, &is_carried, error))
        return false;
    if (is_carried)
        return true;
    snprintf(text, sizeof text, "%s%s", item->entry->path,
             item->treatment == TREATMENT_WORK ? "" : ", copied");
    on_note(self, "variable", text);
    OpenItem open;
    bool done = item_open(&open, batch, item, NULL, error) &&
                (strcmp(item_identity(&open).text, item->identity.text) == 0 ||
                 fail(error, ERROR_DATA, "an input changed while it was read; run again")) &&
                task_contribute(&open.task, self->history, batch->identity.text, &self->observer,
                                &self->job, error);
    if (done && item->entry->is_numeric)
        add_statistics(self->total, &self->job.statistics);
    item_close(&open);
    buffer_pools_empty();
    machine_release_freed();
    return done || item_blame(item, error);
}

/* Results come before copies, and so have the first claim on the names of dimensions. */
static bool run_items(Running *self, Error *error)
{
    const Batch *batch = self->batch;
    for (int i = 0; i < batch->items; i++)
        self->bytes += batch->item[i].bytes;
    for (Treatment treatment = 0; treatment <= TREATMENT_COPY_UNLESS_CARRIED; treatment++) {
        for (const BatchItem *item = batch->item; item < batch->item + batch->items; item++) {
            if (item->treatment != treatment)
                continue;
            self->bytes_due = item->bytes;
            if (!run_item(self, item, error))
                return false;
            self->bytes_done += item->bytes;
        }
    }
    return true;
}

static bool is_current(const Batch *self)
{
    OutputName name = self->outputs.item->name;
    OutputOptions options = *name.options;
    options.job = self->identity.text;
    name.options = &options;
    bool has_result = false;
    for (int i = 0; i < self->items; i++) {
        char path[PATH_MAX + 1];
        has_result |= self->item[i].treatment != TREATMENT_COPY_UNLESS_CARRIED;
        item_path(self, &self->item[i], path);
        snprintf(name.dataset, sizeof name.dataset, "%.*s", PATH_MAX - 1, path);
        if (self->item[i].treatment != TREATMENT_COPY_UNLESS_CARRIED &&
            !output_is_current(&name, (struct timespec){0}))
            return false;
    }
    return has_result;
}

/* An old file is added to, as by any job, unless none of its data would stay. Then it is replaced
 * whole, so that its coordinates do not hold on to their names. */
static bool examine_old_output(Batch *self, Error *error)
{
    const OutputName *output = &self->outputs.item->name;
    ArrayName name = {.label = output->path};
    memcpy(name.path, output->path, sizeof name.path);
    struct stat status;
    Inventory old = {0};
    bool exists = stat(name.path, &status) == 0;
    /* The sink will say what is wrong with a damaged one. */
    bool is_known = exists && inventory_take(&old, &name, error);
    bool done = !exists || is_known || error->kind == ERROR_DATA;
    int kept = 0;
    for (int i = 0; is_known && i < old.count; i++)
        kept += old.entry[i].role == ROLE_DATA;
    for (int i = 0; done && i < self->items; i++) {
        char path[PATH_MAX + 1];
        item_path(self, &self->item[i], path);
        const Entry *entry = is_known ? inventory_find(&old, path) : NULL;
        kept -= entry && entry->role == ROLE_DATA;
        if (self->item[i].treatment == TREATMENT_COPY_UNLESS_CARRIED)
            continue;
        done = (string_list_add(&self->held.paths, path) || fail_no_memory(error)) &&
               (!entry || output->options->force ||
                fail(error, ERROR_CANNOT_CREATE, "%s: its %s exists; give --force to replace it",
                     output->path, path));
    }
    self->held.starts_afresh =
        is_known && !output->dataset[0] && kept == 0 && (output->options->force || !old.is_group);
    inventory_free(&old);
    return done;
}

bool batch_run(Batch *self, const char *history, const TaskWatcher *watcher, Statistics *statistics,
               Error *error)
{
    *statistics = (Statistics){.engine = "host", .device = "host"};
    statistics->was_current = self->task.output.update && is_current(self);
    if (statistics->was_current)
        return true;
    if (!examine_old_output(self, error))
        return false;
    if (watcher->begin)
        watcher->begin(watcher->observer.context);
    Running running = {self, history, &watcher->observer, .total = statistics};
    running.observer = (Observer){on_span, on_progress, on_note, on_setup, &running};
    bool done = run_items(&running, error);
    job_close(&running.job);
    if (watcher->end)
        watcher->end(watcher->observer.context, done);
    HeldOutput *held = &self->held;
    return done && held->ops->finish(held, error) &&
           staged_file_commit(held->file, self->task.output.sync, error);
}
