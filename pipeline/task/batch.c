/* Opens a batch, and rehearses it. */
#include "pipeline/task/batch.h"

#include "pipeline/formula/named_axes.h"
#include "pipeline/task/batch_choice.h"
#include "pipeline/task/batch_item.h"

#include <stdio.h>
#include <stdlib.h>

static bool check_task(const Task *task, Error *error)
{
    if (task->output.shard.count > 0)
        return fail(error, ERROR_USAGE,
                    "--shard: a part holds one result, but --all has many; shard a job for each "
                    "variable, or run --all on each file");
    return task->saves == 0 ||
           fail(error, ERROR_USAGE,
                "--all writes the formula's value under each variable's name, so it takes no "
                "--save; run a job for each value");
}

static bool open_operands(Batch *self, const Syntax *syntax, Error *error)
{
    const Task *task = &self->task;
    if (!format_has(self->outputs.item->name.format, HAS_VARIABLES))
        return fail(error, ERROR_USAGE,
                    "--all needs a netCDF, HDF5 or Zarr output, such as -o out.nc");
    if (!(self->operand = allocate((size_t)(task->operands + 1) * sizeof(WholeOperand), error)))
        return false;
    self->first = -1;
    for (int i = 0; i < task->operands; i++) {
        bool is_used = !task->script.text || syntax_variable(syntax, i)->is_used;
        if (is_used &&
            !whole_operand_open(&self->operand[i], task->operand[i].text, &self->outputs, error))
            return false;
        if (self->first < 0 && self->operand[i].inventory.is_group)
            self->first = i;
    }
    return self->first >= 0 ||
           fail(error, ERROR_USAGE,
                "--all needs an operand that names a file or group of variables, such as era5.nc, "
                "and no variable in it");
}

static void add_listed_axes(const char *list, Text *axes)
{
    for (const char *word = list; word; word = strchr(word, ',') ? strchr(word, ',') + 1 : NULL) {
        char *end;
        NamedAxis axis = {AXIS_BY_NAME, word, (int)strcspn(word, ","), (int)strtol(word, &end, 10)};
        axis.kind = end == word + axis.length ? AXIS_BY_NUMBER : AXIS_BY_NAME;
        text_add_bytes(axes, &axis, sizeof axis);
    }
}

static bool choose_items(Batch *self, Error *error)
{
    Syntax syntax = {0};
    Text axes = {0};
    bool done = task_read_script(&self->task, &syntax, error) &&
                outputs_claim(&self->outputs, &self->task, true, error) &&
                open_operands(self, &syntax, error);
    if (done) {
        syntax_add_named_axes(&syntax, &axes);
        add_listed_axes(self->task.axes, &axes);
    }
    done = done && batch_choose(self, &axes, error);
    text_free(&axes);
    syntax_free(&syntax);
    return done;
}

typedef struct {
    Digest digest;
    JobIdentity last; /* for its prefix, which all share */
    Text numbered_axes;
    bool has_work, fits_chunks, keeps_stack;
    bool lacks_axis; /* that is why the last item failed */
} Rehearsal;

static bool is_new_axis(const Dimension *dimension, const Axis *axis)
{
    return dimension && dimension->joined && dimension->owner->is_stacked &&
           dimension->taken.count == axis->extent;
}

static bool keeps_stack(const Axes *axes)
{
    bool keeps = false;
    for (const Axis *axis = axes->axis; axis < axes->axis + axes->rank; axis++) {
        keeps |= is_new_axis(axis->unnamed, axis);
        for (int i = 0; i < axis->dimensions; i++)
            keeps |= is_new_axis(axis->dimension[i], axis);
    }
    return keeps;
}

static bool rehearse_item(Batch *self, BatchItem *item, Rehearsal *rehearsal, Error *error)
{
    OpenItem open;
    bool done = item_open(&open, self, item, &rehearsal->numbered_axes, error);
    /* A result may carry what could not be copied alone, such as times with several epochs. If none
     * does, the run meets this error again. */
    if (!done && item->treatment == TREATMENT_COPY_UNLESS_CARRIED && error->kind == ERROR_DATA) {
        *error = (Error){0};
        item_close(&open);
        return true;
    }
    done = done && self->hooks.approve(&open.task, self->hooks.context, error);
    if (done) {
        const Demand *demand = &open.task.workload.demand;
        rehearsal->last = item->identity = item_identity(&open);
        item->bytes = demand->bytes_read + demand->bytes_written + 1;
        digest_add_string(&rehearsal->digest, item->identity.text);
        rehearsal->fits_chunks |= open.fits_chunks;
        rehearsal->has_work |= item->treatment == TREATMENT_WORK;
        rehearsal->keeps_stack |=
            item->treatment == TREATMENT_WORK && keeps_stack(&open.task.outputs.item->result->axes);
    }
    rehearsal->lacks_axis = open.member.lacks_axis;
    item_close(&open);
    return done;
}

/* Those that lack a numbered axis come last, so that a number which fits none is an error. */
static bool rehearse(Batch *self, Error *error)
{
    Rehearsal rehearsal = {0};
    bool done = true;
    for (int lacking = 0; lacking < 2; lacking++) {
        for (BatchItem *item = self->item; done && item < self->item + self->items; item++) {
            if (item->lacks_numbered_axis != lacking)
                continue;
            done = rehearse_item(self, item, &rehearsal, error);
            if (!done && lacking && rehearsal.has_work && item->treatment == TREATMENT_WORK &&
                error->kind == ERROR_DATA && rehearsal.lacks_axis) {
                *error = (Error){0};
                item->treatment = TREATMENT_COPY;
                done = rehearse_item(self, item, &rehearsal, error);
            }
            done = done || item_blame(item, error);
        }
    }
    self->task.output.folds_stack = rehearsal.has_work && !rehearsal.keeps_stack;
    snprintf(self->identity.text, sizeof self->identity.text, "%.2s%s", rehearsal.last.text,
             digest_text(rehearsal.digest).text);
    const Shape *chunks = &self->task.output.storage.chunks;
    done = done && batch_check_numbers(self, &rehearsal.numbered_axes, error) &&
           (chunks->rank == 0 || rehearsal.fits_chunks ||
            fail(error, ERROR_USAGE, "--chunks %s: no result has %d axes", shape_text(chunks).text,
                 chunks->rank));
    text_free(&rehearsal.numbered_axes);
    return done;
}

bool batch_open(Batch *self, const Task *task, const BatchHooks *hooks, Error *error)
{
    *self = (Batch){.task = *task, .hooks = *hooks};
    return check_task(task, error) && choose_items(self, error) && rehearse(self, error);
}

void batch_close(Batch *self)
{
    if (self->held.ops)
        self->held.ops->release(&self->held);
    string_list_free(&self->held.paths);
    for (int i = 0; self->operand && i < self->task.operands; i++)
        whole_operand_close(&self->operand[i]);
    free(self->operand);
    free(self->item);
    outputs_close(&self->outputs);
}
