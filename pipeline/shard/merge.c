#include "pipeline/shard/merge.h"

#include "kernels/formula/parser.h"
#include "pipeline/formula/evaluation.h"
#include "pipeline/formula/takeover.h"
#include "pipeline/shard/product_sums.h"
#include "pipeline/shard/share.h"

#include <stdio.h>
#include <stdlib.h>

struct Merge {
    const Parts *parts;
    Source *outline; /* of states; blocks are operand 0 */
    Source *operand[MAX_OPERANDS];
    ProductSums sums;
    Takeover takeover;
    FormulaJob job;
    Evaluation *evaluation;
    Formula formula;
};

static bool fail_damaged(const Merge *self, Error *error)
{
    return part_fail_damaged(self->parts->paths.items[0], error);
}

static bool open_operand(Merge *self, const char *value, Term *term, Error *error)
{
    bool is_product = strcmp(value, PRODUCT_OPERAND) == 0;
    int64_t number = 0;
    if (!is_product &&
        (!parse_count(value + 1, &number) || number > self->job.operands || number == MAX_OPERANDS))
        return fail_damaged(self, error);
    *term = (Term){TERM_OPERAND, .number = (int)number};
    if (number < self->job.operands)
        return true;
    PartArray array;
    share_operand_array(&array, (int)number);
    if (is_product && product_sums_open(&self->sums, self->parts, &self->outline->shape, error))
        self->operand[number] = self->sums.source;
    else if (!is_product)
        self->operand[number] = parts_open_array(self->parts, array.name, error);
    self->takeover.absent |= (uint32_t)(*value == '?') << number;
    self->job.operands += self->operand[number] != NULL;
    return self->operand[number] != NULL;
}

static bool read_names(Merge *self, const char *names, Error *error)
{
    Formula *formula = &self->formula;
    for (size_t length; *names; names += length + 1) {
        length = strcspn(names, " ");
        int name = formula_name_length(names);
        char value[64];
        if (!names[length] || name == 0 || names[name] != '=' || formula->names == MAX_NAMES)
            return fail_damaged(self, error);
        snprintf(value, sizeof value, "%.*s", (int)length - name - 1, names + name + 1);
        Number number;
        Term term = {.kind = TERM_NUMBER};
        if (number_parse_complex(value, &number))
            term.literal = literal_from_number(number);
        else if (!*value)
            return fail_damaged(self, error);
        else if (!open_operand(self, value, &term, error))
            return false;
        formula_name(formula, names, name, formula_add(formula, term));
    }
    return true;
}

static bool read_recipe(Merge *self, Error *error)
{
    const PartOutline *recipe = &self->parts->outline;
    FormulaJob *job = &self->job;
    self->outline = parts_open_outline(self->parts, false, error);
    if (!self->outline || !read_names(self, text_string(&recipe->names), error))
        return false;
    while (OVERFLOW_NAMES[job->overflow] &&
           strcmp(OVERFLOW_NAMES[job->overflow], text_string(&recipe->overflow)) != 0)
        job->overflow++;
    job->root = formula_parse(&self->formula, text_string(&recipe->formula), error);
    if (job->root == NO_TERM || !OVERFLOW_NAMES[job->overflow] ||
        (recipe->dtype.length > 0 && !dtype_parse(recipe->dtype.data, &job->dtype, error)))
        return fail_damaged(self, error);
    job->takeover = &self->takeover;
    self->takeover.sums = self->sums.source;
    self->takeover.sums_kind = self->sums.kind;
    return takeover_open(&self->takeover, self->parts, &self->formula, error);
}

static bool open_blocks(Merge *self, bool unpacks, Error *error)
{
    self->operand[0] =
        parts_open_blocks(self->parts, unpacks && self->parts->outline.is_packed, error);
    if (!self->operand[0])
        return false;
    self->job.operands = 1;
    self->job.root = formula_add(&self->formula, (Term){.kind = TERM_OPERAND});
    self->job.dtype = self->operand[0]->dtype;
    return true;
}

static bool describe(Merge *self, const Settings *settings, Result *result, Demand *demand,
                     Error *error)
{
    const Source *outline = self->outline ? self->outline : self->operand[0];
    if (!(self->evaluation = evaluation_open(&self->job, settings, result, demand, error)))
        return error->kind != ERROR_UNAVAILABLE && fail_damaged(self, error);
    axes_of_source(&result->axes, outline);
    result->original = outline->metadata;
    result->inherited = outline->storage;
    result->blocks = self->outline ? NULL : self->parts;
    return (result->dtype == outline->dtype && shape_equal(&result->shape, &outline->shape)) ||
           fail_damaged(self, error);
}

Merge *merge_open(const Parts *parts, bool unpacks, const Settings *settings, Result *result,
                  Demand *demand, Error *error)
{
    Merge *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    self->parts = parts;
    self->job = (FormulaJob){.formula = &self->formula, .operand = self->operand};
    if ((parts->hold_states ? read_recipe(self, error) : open_blocks(self, unpacks, error)) &&
        describe(self, settings, result, demand, error))
        return self;
    merge_close(self);
    return NULL;
}

static bool take_blocks(const Merge *self, Job *job, Sink *sink, Error *error)
{
    const Observer *observer = job->observer;
    Statistics *statistics = &job->statistics;
    int count = self->parts->paths.count;
    observer->note(observer->context, "merge", "the blocks are taken as they are stored");
    for (int i = 0; i < count; i++) {
        int64_t bytes = sink_take_block(sink, i, error);
        if (bytes < 0)
            return false;
        statistics->bytes_read += bytes;
        statistics->bytes_written += bytes;
        observer->progress(observer->context, (double)(i + 1) / count, statistics);
    }
    return true;
}

bool merge_run(Merge *merge, Job *job, Sink *sink, Error *error)
{
    if (merge->sums.source && !product_sums_add_up(&merge->sums, merge->parts, error))
        return false;
    return (sink->takes_blocks ? take_blocks(merge, job, sink, error)
                               : evaluation_run(merge->evaluation, job, sink, error)) &&
           parts_check_unchanged(merge->parts, error);
}

void merge_close(Merge *merge)
{
    if (!merge)
        return;
    evaluation_close(merge->evaluation);
    for (int i = 0; i < merge->job.operands; i++)
        source_close(merge->operand[i]);
    source_close(merge->outline);
    free(merge);
}
