#include "pipeline/task/batch_choice.h"

#include "pipeline/formula/named_axes.h"

#include <stdlib.h>

static const NamedAxis *axes_begin(const Text *axes)
{
    return (const NamedAxis *)(const void *)text_string(axes);
}

static const NamedAxis *axes_end(const Text *axes)
{
    return (const NamedAxis *)(const void *)(text_string(axes) + axes->length);
}

static bool entry_has(const Entry *entry, const NamedAxis *axis)
{
    int rank = entry->dimensions.count;
    if (axis->kind != AXIS_BY_NAME)
        return axis->kind == AXIS_OF_DATES ? entry->dates != 0
                                           : axis->number >= -rank && axis->number < rank;
    const char *dot = memrchr(axis->name, '.', (size_t)axis->length);
    return entry_axis(entry, axis->name, axis->length) >= 0 ||
           (dot && entry_axis(entry, axis->name, (int)(dot - axis->name)) >= 0);
}

/* Whether the variable has the axis in any operand. */
static bool variable_has_axis(const Batch *self, const char *path, const NamedAxis *axis)
{
    for (int i = 0; i < self->task.operands; i++) {
        const Entry *entry = inventory_find(&self->operand[i].inventory, path);
        if (entry && entry_has(entry, axis))
            return true;
    }
    return false;
}

typedef struct {
    int named, found;
} Tally;

static Tally tally(const Batch *self, const char *path, const Text *axes, bool numbers)
{
    Tally tally = {0};
    for (const NamedAxis *axis = axes_begin(axes); axis < axes_end(axes); axis++) {
        bool counts = (axis->kind == AXIS_BY_NUMBER) == numbers;
        tally.named += counts;
        tally.found += counts && variable_has_axis(self, path, axis);
    }
    return tally;
}

/* A misspelt name must not have every variable copied. */
static bool check_names(const Batch *self, const Text *axes, Error *error)
{
    const WholeOperand *first = &self->operand[self->first];
    for (const NamedAxis *axis = axes_begin(axes); axis < axes_end(axes); axis++) {
        bool is_known = false;
        for (int i = 0; i < first->inventory.count && !is_known; i++)
            is_known = first->inventory.entry[i].role == ROLE_DATA &&
                       variable_has_axis(self, first->inventory.entry[i].path, axis);
        if (!is_known && axis->kind == AXIS_OF_DATES)
            return fail(error, ERROR_DATA,
                        "%s: no variable has an axis of dates, for every=", first->label);
        if (!is_known && axis->kind == AXIS_BY_NAME)
            return fail(error, ERROR_DATA,
                        "%s: no variable has a dimension '%.*s'; 'gpuproc info %s' lists them",
                        first->label, axis->length, axis->name, first->first_file.data);
    }
    return true;
}

/* The first whole operand that has no such variable, or NULL. */
static const WholeOperand *find_lack(const Batch *self, const char *path)
{
    for (const WholeOperand *each = self->operand; each < self->operand + self->task.operands;
         each++)
        if (each->inventory.is_group && !inventory_find(&each->inventory, path))
            return each;
    return NULL;
}

/* As a job on two datasets in xarray, which keeps the variables that both have. */
static bool warn_of_lack(const Batch *self, const char *path, Error *error)
{
    return warnings_add(self->task.output.warnings, error,
                        "%s: has no %s, so --all leaves that out; name a variable in it, if one is "
                        "meant for all",
                        find_lack(self, path)->label, path);
}

/* `cuts` has the axes of the operands' slices. */
static bool consider(Batch *self, const Entry *entry, const Text *axes, const Text *cuts,
                     Error *error)
{
    Tally names = tally(self, entry->path, axes, false);
    Tally numbers = tally(self, entry->path, axes, true);
    Tally cut_names = tally(self, entry->path, cuts, false);
    Tally cut_numbers = tally(self, entry->path, cuts, true);
    bool has_none = names.named > 0 ? names.found == 0
                                    : cut_names.named + cut_numbers.named > 0 &&
                                          cut_names.found + cut_numbers.found + numbers.found == 0;
    BatchItem item = {entry, has_none || !entry->is_numeric ? TREATMENT_COPY : TREATMENT_WORK,
                      .lacks_numbered_axis = numbers.named > 0 && numbers.found == 0};
    /* Results may not carry labels along, and a conversion is to lose nothing. */
    bool is_carried = entry->role == ROLE_COORDINATES && entry->is_numeric &&
                      self->task.output.copying == NOT_COPYING;
    if (is_carried || (entry->role != ROLE_DATA && names.found > 0))
        return true;
    bool is_foreign =
        entry->verbatim == VERBATIM_OTHER && format_has(self->outputs.item->name.format, IS_FOLDER);
    if (!entry->has_values || is_foreign)
        return warnings_add(self->task.output.warnings, error, "%s: --all leaves out its %s, %s",
                            self->operand[self->first].label, entry->path,
                            entry->has_values ? "whose type only HDF5 and netCDF can hold"
                                              : "which has no values that can be copied");
    if (entry->role != ROLE_DATA)
        item.treatment = TREATMENT_COPY_UNLESS_CARRIED;
    if (item.treatment == TREATMENT_WORK && find_lack(self, entry->path))
        return warn_of_lack(self, entry->path, error);
    self->item[self->items++] = item;
    return true;
}

static bool warn_of_surplus(const Batch *self, Error *error)
{
    const Inventory *first = &self->operand[self->first].inventory;
    for (int i = self->first + 1; i < self->task.operands; i++) {
        const Inventory *other = &self->operand[i].inventory;
        for (int k = 0; k < other->count; k++)
            if (other->entry[k].role == ROLE_DATA && !inventory_find(first, other->entry[k].path) &&
                !warn_of_lack(self, other->entry[k].path, error))
                return false;
    }
    return true;
}

static bool check_any_common(const Batch *self, Error *error)
{
    const WholeOperand *first = &self->operand[self->first];
    const WholeOperand *lacking = NULL;
    for (int i = 0; i < first->inventory.count; i++)
        if (first->inventory.entry[i].role == ROLE_DATA &&
            !(lacking = find_lack(self, first->inventory.entry[i].path)))
            return true;
    if (!lacking && self->task.output.copying != NOT_COPYING)
        return true;
    return lacking ? fail(error, ERROR_DATA,
                          "%s and %s have no variable in common; name one that is meant for all, "
                          "as in FILE:/NAME",
                          first->label, lacking->label)
                   : fail(error, ERROR_DATA, "%s: has no data variable; 'gpuproc info %s' lists it",
                          first->label, first->first_file.data);
}

/* Where the slices go by position, they may cut another dimension in each variable. */
static bool check_positions(const Batch *self, const Text *cuts, Error *error)
{
    Text used = {0};
    for (const NamedAxis *axis = axes_begin(cuts); axis < axes_end(cuts); axis++) {
        for (int i = 0; axis->kind == AXIS_BY_NUMBER && i < self->items; i++) {
            const Entry *entry = self->item[i].entry;
            int at = axis->number + (axis->number < 0 ? entry->dimensions.count : 0);
            if (entry_has(entry, axis))
                numbered_axes_add(&used, 0, axis->number, entry->dimensions.items[at]);
        }
    }
    bool checked = batch_check_numbers(self, &used, error);
    text_free(&used);
    return checked;
}

static int compare_positions(const void *a, const void *b)
{
    int64_t first = ((const BatchItem *)a)->entry->position;
    int64_t second = ((const BatchItem *)b)->entry->position;
    return (first > second) - (first < second);
}

bool batch_choose(Batch *self, const Text *axes, Error *error)
{
    const Inventory *first = &self->operand[self->first].inventory;
    Text cuts = {0};
    for (int i = 0; i < self->task.operands; i++)
        if (self->operand[i].inventory.is_group)
            whole_operand_add_named_axes(&self->operand[i], &cuts);
    bool done = ((!cuts.failed && !axes->failed) || fail_no_memory(error)) &&
                check_any_common(self, error) && check_names(self, axes, error) &&
                check_names(self, &cuts, error) &&
                (self->item = allocate((size_t)first->count * sizeof *self->item, error));
    for (int i = 0; done && i < first->count; i++)
        done = consider(self, &first->entry[i], axes, &cuts, error);
    /* CDO pairs the variables of two files by their order. */
    if (done)
        qsort(self->item, (size_t)self->items, sizeof *self->item, compare_positions);
    done = done && warn_of_surplus(self, error) && check_positions(self, &cuts, error) &&
           (self->items > 0 || fail(error, ERROR_DATA, "%s: has no variable that can be read",
                                    self->operand[self->first].label));
    text_free(&cuts);
    return done;
}

bool batch_check_numbers(const Batch *self, const Text *axes, Error *error)
{
    const NumberedAxis *axis = (const NumberedAxis *)(const void *)text_string(axes);
    if (axes->failed)
        return fail_no_memory(error);
    for (size_t i = 0; i < axes->length / sizeof *axis; i++)
        if (axis[i].other[0])
            return warnings_add(self->task.output.warnings, error,
                                "axis %d is %s in one variable and %s in another; with --all, give "
                                "the dimension's name",
                                axis[i].number, axis[i].name, axis[i].other);
    return true;
}
