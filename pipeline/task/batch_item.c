#include "pipeline/task/batch_item.h"

#include <stdio.h>
#include <stdlib.h>

void item_path(const Batch *batch, const BatchItem *item, char path[PATH_MAX + 1])
{
    const OutputName *output = &batch->outputs.item->name;
    output_variable_path(output, path);
    size_t length = output->dataset[0] && path[1] ? strlen(path) : 0;
    snprintf(path + length, PATH_MAX + 1 - length, "%s", item->entry->path);
}

/* Frees the text. */
static bool add_name(OpenItem *self, Text *name, Error *error)
{
    bool added = !name->failed && string_list_add(&self->names, text_string(name));
    text_free(name);
    return added || fail_no_memory(error);
}

static bool name_operand(OpenItem *self, const Batch *batch, const BatchItem *item, int number,
                         Error *error)
{
    const WholeOperand *whole = &batch->operand[number];
    const Entry *entry = inventory_find(&whole->inventory, item->entry->path);
    Text name = {0};
    if (entry)
        whole_operand_spell(whole, entry, item->treatment == TREATMENT_WORK, &name);
    else
        text_add(&name, batch->task.operand[number].text);
    self->member.has_dates |= entry && entry->dates;
    if (entry && !self->member.auxiliary_dates)
        self->member.auxiliary_dates = &entry->auxiliary_dates;
    return add_name(self, &name, error);
}

static bool name_output(OpenItem *self, const Batch *batch, const BatchItem *item, Error *error)
{
    char path[PATH_MAX + 1];
    item_path(batch, item, path);
    Text name = {0};
    text_printf(&name, "%s:", batch->outputs.item->name.path);
    add_escaped_path(&name, path, "\\");
    return add_name(self, &name, error);
}

/* A copy is stored as the other results are, but nothing changes its values or attributes. */
static void make_copy(Task *task, const Entry *entry)
{
    task->output.is_verbatim = !entry->is_numeric;
    task->script = (Script){"a", .is_internal = true};
    task->script_path = NULL;
    task->dtype = DTYPE_NONE;
    task->output.copying = COPYING_AS_STORED;
    task->output.fill_value = NULL;
    task->output.attributes = (StringList){0};
}

static bool open_task(OpenItem *self, Batch *batch, const BatchItem *item, Error *error)
{
    Task task = batch->task;
    bool is_copy = item->treatment != TREATMENT_WORK;
    if (is_copy)
        make_copy(&task, item->entry);
    task.operands = is_copy ? 1 : task.operands;
    NamedText *operand = allocate((size_t)task.operands * sizeof *operand, error);
    bool done = operand != NULL;
    for (int i = 0; done && i < task.operands; i++) {
        operand[i] = is_copy ? (NamedText){"a", 1, NULL} : task.operand[i];
        done = name_operand(self, batch, item, is_copy ? batch->first : i, error);
        operand[i].text = done ? self->names.items[i] : NULL;
    }
    done = done && name_output(self, batch, item, error);
    task.operand = operand;
    task.member = &self->member;
    task.output.name = done ? self->names.items[task.operands] : NULL;
    task.output.held = &batch->held;
    done = done && task_open(&self->task, &task, error) &&
           (is_copy || batch->hooks.formulate(&self->task, batch->hooks.context, error));
    free(operand);
    return done;
}

bool item_open(OpenItem *self, Batch *batch, const BatchItem *item, Text *numbered_axes,
               Error *error)
{
    *self =
        (OpenItem){.member.numbered_axes = numbered_axes, .warnings = batch->task.output.warnings};
    if (self->warnings)
        self->warnings->members = &self->names;
    if (!open_task(self, batch, item, error) || !task_plan(&self->task, &(Culprits){0}, error))
        return false;
    TaskOutput *output = self->task.outputs.item;
    OutputOptions *options = &output->options;
    if (item->entry->verbatim == VERBATIM_CHARACTERS &&
        format_has(output->name.format, IS_FOLDER) && output->result->shape.rank > 0) {
        self->joined = *output->result;
        self->joined.axes.rank = --self->joined.shape.rank;
        output->result = &self->joined;
    }
    int rank = item->entry->is_numeric ? output->result->shape.rank : -1;
    self->fits_chunks = options->storage.chunks.rank == rank;
    if (!self->fits_chunks)
        options->storage.chunks = (Shape){0};
    if (options->zarr_shards.rank != rank)
        options->zarr_shards = (Shape){0};
    return true;
}

JobIdentity item_identity(const OpenItem *self)
{
    const OpenTask *task = &self->task;
    return job_identity(&task->task, &task->operands.stamps, NULL, &task->outputs.item->name);
}

void item_close(OpenItem *self)
{
    task_close(&self->task);
    if (self->warnings)
        self->warnings->members = NULL;
    string_list_free(&self->names);
}

bool item_blame(const BatchItem *item, Error *error)
{
    const char *path = item->entry->path;
    return !strstr(error->message, path) &&
           fail(error, error->kind, "for %s: %s", path, error->message);
}
