#include "pipeline/shard/merge.h"

#include "formats/cf/fill_choice.h"
#include "pipeline/computation.h"
#include "pipeline/groups/parts.h"
#include "pipeline/pass/evaluation.h"
#include "pipeline/pass/state_import.h"
#include "pipeline/shard/best.h"
#include "pipeline/shard/product_sums.h"
#include "pipeline/shard/recipe.h"

#include <stdio.h>
#include <stdlib.h>

struct Merge {
    const Parts *parts;
    Source *outline; /* of states; blocks are operand 0 */
    Source *operand[MAX_OPERANDS];
    int operands;
    uint32_t absent; /* of those, the ones without elements */
    ProductSums sums;
    MergedBest best;
    GroupImport *groups;
    StateImport state_import;
    FormulaJob job;
    Evaluation *evaluation;
    Syntax syntax;
    Text argument_bytes;
    Computation *computation;
};

static bool fail_damaged(const Merge *self, Error *error)
{
    return part_fail_damaged(self->parts->paths.items[0], error);
}

/* Takes any ":TYPE" off the value. False if that is no type of integers. */
static bool split_nominal(char *value, DType *nominal)
{
    char *colon = strchr(value, ':');
    if (!colon)
        return true;
    *colon = '\0';
    return dtype_parse(colon + 1, nominal, &(Error){0}) && strchr("biu", dtype_kind(*nominal));
}

static Source *open_operand(Merge *self, char *value, Error *error)
{
    DType nominal = DTYPE_NONE;
    bool is_product = strcmp(value, PRODUCT_OPERAND) == 0;
    bool is_groups = strcmp(value, GROUPS_OPERAND) == 0;
    int64_t number = 0;
    if (!is_product && !is_groups &&
        (!split_nominal(value, &nominal) || !*value || !parse_count(value + 1, &number) ||
         number > self->operands || number == MAX_OPERANDS)) {
        fail_damaged(self, error);
        return NULL;
    }
    if (number < self->operands)
        return self->operand[number];
    if (is_groups) {
        self->groups = group_import_open(self->parts, &self->outline->shape, self->operand, error);
        self->operands += self->groups != NULL;
        return self->operand[0];
    }
    PartArray array;
    recipe_name_array(&array, (int)number);
    const char *letter = strchr(FIELD_LETTERS, *value);
    if (letter)
        self->operand[number] = best_open_field(
            &self->best, self->parts, *letter == *FIELD_LETTERS ? FIELD_VALUE : FIELD_INDEX, error);
    else if (is_product &&
             product_sums_open(&self->sums, self->parts, &self->outline->shape, error))
        self->operand[number] = self->sums.source;
    else if (!is_product)
        self->operand[number] = parts_open_array(self->parts, array.name, error);
    if (self->operand[number] && strchr("iu", dtype_kind(self->operand[number]->dtype)))
        self->operand[number]->nominal = nominal;
    self->absent |= (uint32_t)(*value == '?') << number;
    self->operands += self->operand[number] != NULL;
    return self->operand[number];
}

static bool name_argument(Merge *self, const char *name, int length, Argument argument,
                          Error *error)
{
    text_add_bytes(&self->argument_bytes, &argument, sizeof argument);
    return (!self->argument_bytes.failed || fail_no_memory(error)) &&
           syntax_declare(&self->syntax, name, length, error);
}

static bool read_names(Merge *self, const char *names, Error *error)
{
    for (size_t length; *names; names += length + 1) {
        length = strcspn(names, " ");
        int name = formula_name_length(names);
        char value[64];
        if (!names[length] || name == 0 || names[name] != '=')
            return fail_damaged(self, error);
        snprintf(value, sizeof value, "%.*s", (int)length - name - 1, names + name + 1);
        Argument argument = {0};
        if ((!number_parse_complex(value, &argument.number) &&
             !(argument.source = open_operand(self, value, error))) ||
            !name_argument(self, names, name, argument, error))
            return false;
    }
    return true;
}

/* Gives the job its formula and operands. */
static bool compile(Merge *self, const char *text, Error *error)
{
    FormulaJob *job = &self->job;
    Request request = {&self->syntax,
                       (const Argument *)(const void *)self->argument_bytes.data,
                       syntax_variables(&self->syntax),
                       {.settings = job->settings, .keeps_spellings = true, .must_fuse = true},
                       GOAL_FUSION,
                       &(Wanted){.variable = NO_VARIABLE},
                       1};
    if (!syntax_parse(&self->syntax, &(Script){text, .is_internal = true}, error) ||
        !(self->computation = computation_open(&request, error)))
        return error->kind != ERROR_UNAVAILABLE && fail_damaged(self, error);
    const Fusion *fusion = computation_fusion(self->computation);
    if (!fusion)
        return fail_damaged(self, error);
    job->formula = &fusion->formula;
    job->operand = fusion->operand;
    job->operands = fusion->operands;
    job->root = fusion->root[0];
    FOR_EACH_BIT (operand, self->absent)
        for (int i = 0; i < fusion->operands; i++)
            self->state_import.absent |= (uint32_t)(fusion->operand[i] == self->operand[operand])
                                         << i;
    return true;
}

static bool read_recipe(Merge *self, Error *error)
{
    const PartOutline *recipe = &self->parts->outline;
    FormulaJob *job = &self->job;
    self->outline = parts_open_outline(self->parts, false, error);
    if (!self->outline || !read_names(self, text_string(&recipe->names), error) ||
        !compile(self, text_string(&recipe->formula), error))
        return false;
    while (OVERFLOW_NAMES[job->overflow] &&
           strcmp(OVERFLOW_NAMES[job->overflow], text_string(&recipe->overflow)) != 0)
        job->overflow++;
    if (!OVERFLOW_NAMES[job->overflow] ||
        (recipe->dtype.length > 0 && !dtype_parse(recipe->dtype.data, &job->dtype, error)))
        return fail_damaged(self, error);
    job->state_import = &self->state_import;
    self->state_import.sums = self->sums.source;
    self->state_import.sums_kind = self->sums.kind;
    return import_open(&self->state_import, self->parts, job->formula, error);
}

static bool open_blocks(Merge *self, bool unpacks, Error *error)
{
    Source *blocks = self->operand[0] =
        parts_open_blocks(self->parts, unpacks && self->parts->outline.is_packed, error);
    if (!blocks)
        return false;
    self->operands = 1;
    self->job.dtype = blocks->dtype;
    return name_argument(self, "a", 1, (Argument){.source = blocks}, error) &&
           compile(self, "a", error);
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
    bool is_netcdf = format_has(output->format, FOLLOWS_CF);
    bool is_due = of_shards->spares_floats && is_netcdf && !output->options->links &&
                  dtype_is_float(outline_of(self)->dtype);
    if (!fill->is_set && (self->outline || is_due || (outline->decoded && of_shards->is_reserved)))
        *fill = *of_shards;
    fill->spares_floats &= !is_netcdf;
    fill->is_reserved &= format_has(output->format, HAS_VARIABLES);
    return !fill->is_set || self->outline || !output->options->links ||
           fail(error, ERROR_USAGE,
                "--virtual changes no values, so it cannot take another fill value; give that to "
                "the shards");
}

static bool describe(Merge *self, Result *result, Demand *demand, Error *error)
{
    const Source *outline = outline_of(self);
    if (!(self->evaluation = evaluation_open(&self->job, result, demand, error)))
        return error->kind != ERROR_UNAVAILABLE &&
               !(error->kind == ERROR_USAGE && self->job.fill.is_set) && fail_damaged(self, error);
    axes_of_source(&result->axes, outline);
    result->original = outline->metadata;
    result->provenance = (Provenance){&result->original, .inputs = 1};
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
    self->job = (FormulaJob){.settings = settings};
    if ((parts->hold_states
             ? read_recipe(self, error)
             : open_blocks(self, !format_has(output->format, HAS_VARIABLES), error)) &&
        choose_fill(self, output, error) && describe(self, result, demand, error))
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
    if (merge->best.candidates && !best_merge(&merge->best, merge->parts, error))
        return false;
    if (merge->groups && !group_import_run(merge->groups, error))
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
    computation_close(merge->computation);
    syntax_free(&merge->syntax);
    text_free(&merge->argument_bytes);
    for (int i = 0; i < merge->operands; i++)
        source_close(merge->operand[i]);
    source_close(merge->best.candidates);
    source_close(merge->outline);
    free(merge->groups);
    free(merge);
}
