#include "pipeline/shard/merge.h"

#include "formats/metadata/fill_choice.h"
#include "pipeline/formula/parser.h"
#include "pipeline/pass/evaluation.h"
#include "pipeline/pass/state_import.h"
#include "pipeline/shard/product_sums.h"
#include "pipeline/shard/share.h"

#include <stdio.h>
#include <stdlib.h>

struct Merge {
    const Parts *parts;
    Source *outline; /* of states; blocks are operand 0 */
    Source *operand[MAX_OPERANDS];
    ProductSums sums;
    StateImport state_import;
    FormulaJob job;
    Evaluation *evaluation;
    Formula formula;
};

static bool fail_damaged(const Merge *self, Error *error)
{
    return part_fail_damaged(self->parts->paths.items[0], error);
}

static bool open_operand(Merge *self, char *value, Term *term, Error *error)
{
    bool is_product = strcmp(value, PRODUCT_OPERAND) == 0;
    char *suffix = value + strlen(value) - 1;
    bool is_logical = strcmp(suffix, LOGICAL_OPERAND) == 0 && suffix > value;
    if (is_logical)
        *suffix = '\0';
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
    if (self->operand[number] && !is_product)
        self->operand[number]->metadata->is_logical = is_logical;
    self->state_import.absent |= (uint32_t)(*value == '?') << number;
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
    job->state_import = &self->state_import;
    self->state_import.sums = self->sums.source;
    self->state_import.sums_kind = self->sums.kind;
    return import_open(&self->state_import, self->parts, &self->formula, error);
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

static Source *outline_of(const Merge *self)
{
    return self->outline ? self->outline : self->operand[0];
}

/* The merge's own options count first. Blocks have had the shards' fill value put in already,
 * unless they are being decoded now, or are floats whose NaN only netCDF wants replaced. */
static bool choose_fill(Merge *self, const OutputName *output, Error *error)
{
    Metadata *outline = outline_of(self)->metadata;
    const Fill *of_shards = &self->parts->outline.fill;
    outline->keeps_packing = !outline->decoded;
    Fill *fill = &self->job.fill;
    *fill = fill_choose(output->options, output->format, outline);
    bool is_netcdf = output->format == FORMAT_NETCDF;
    bool is_due = of_shards->spares_floats && is_netcdf && !output->options->links &&
                  dtype_is_float(outline_of(self)->dtype);
    if (!fill->is_set && (self->outline || is_due || (outline->decoded && of_shards->is_reserved)))
        *fill = *of_shards;
    fill->spares_floats &= !is_netcdf;
    fill->is_reserved &= format_is_hdf5(output->format);
    return !fill->is_set || self->outline || !output->options->links ||
           fail(error, ERROR_USAGE,
                "--virtual changes no values, so it cannot take another fill value; give that to "
                "the shards");
}

static bool describe(Merge *self, const Settings *settings, Result *result, Demand *demand,
                     Error *error)
{
    const Source *outline = outline_of(self);
    if (!(self->evaluation = evaluation_open(&self->job, settings, result, demand, error)))
        return error->kind != ERROR_UNAVAILABLE &&
               !(error->kind == ERROR_USAGE && self->job.fill.is_set) && fail_damaged(self, error);
    axes_of_source(&result->axes, outline);
    result->original = outline->metadata;
    result->is_merged = true;
    result->inherited = outline->storage;
    result->blocks = self->outline || self->job.fill.is_set ? NULL : self->parts;
    return (result->dtype == outline->dtype && shape_equal(&result->shape, &outline->shape)) ||
           fail_damaged(self, error);
}

Merge *merge_open(const Parts *parts, const OutputName *output, const Settings *settings,
                  Result *result, Demand *demand, Error *error)
{
    Merge *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    self->parts = parts;
    self->job = (FormulaJob){.formula = &self->formula, .operand = self->operand};
    if ((parts->hold_states ? read_recipe(self, error)
                            : open_blocks(self, !format_is_hdf5(output->format), error)) &&
        choose_fill(self, output, error) && describe(self, settings, result, demand, error))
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
