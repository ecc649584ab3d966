#include "pipeline/shard/share.h"

#include "pipeline/pass/evaluation.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

bool share_check_seekable(const Source *source, Error *error)
{
    return !source || !source->sequential ||
           fail(error, ERROR_USAGE,
                "%s: can only be read from its start, so --shard cannot cut it; convert it to HDF5 "
                "or .npy first",
                source->label);
}

bool share_cut(Share *share, const OutputOptions *output, Error *error)
{
    CutProblem *problem = &share->problem;
    problem->result = &share->whole;
    if (!sink_foresee_chunks(output, &share->whole, &problem->result_chunks, error))
        return false;
    Cut *cut = &share->cut;
    cut_choose(problem, output->shard, cut);
    Box block = cut_box(cut, &share->whole.shape, &problem->result_along);
    share->part.kind = cut->is_empty ? PART_EMPTY : cut->in_blocks ? PART_BLOCK : PART_STATES;
    share->part.whole = &share->whole;
    memcpy(share->part.start, block.start, sizeof block.start);
    share->result.dtype = share->whole.dtype;
    share->result.shape = block.size;
    share->result.original = share->whole.original;
    share->part.is_packed = share->whole.original && share->whole.original->keeps_packing;
    share->result.part = &share->part;
    return true;
}

bool share_set_recipe(Share *share, const char *formula, DType dtype, uint32_t overflow,
                      Error *error)
{
    share->part.recipe =
        (Recipe){formula, text_string(&share->names), dtype == DTYPE_NONE ? "" : dtype_name(dtype),
                 OVERFLOW_NAMES[overflow]};
    return !share->names.failed || fail_no_memory(error);
}

void share_name_number(Share *share, const char *name, Literal number)
{
    text_printf(&share->names, "%s=", name);
    if (number.is_complex)
        text_printf(&share->names, "%.16e%+.16ej ", number.real, number.imaginary);
    else if (number.is_float)
        text_printf(&share->names, "%.16e ", number.real);
    else
        text_printf(&share->names, "%s%" PRIu64 " ", number.integer.high < 0 ? "-" : "",
                    wide_magnitude(number.integer));
}

void share_name_operand(Share *share, const char *name, int operand, bool stored)
{
    text_printf(&share->names, "%s=%c%d ", name, stored ? '@' : '?', operand);
}

void share_operand_array(PartArray *array, int operand)
{
    snprintf(array->name, sizeof array->name, "operand_%d", operand);
}

static bool copy(Source *source, Job *job, Sink *sink, Error *error)
{
    Formula *formula = allocate(sizeof *formula, error);
    if (!formula)
        return false;
    formula->term[formula->terms++] = (Term){.kind = TERM_OPERAND};
    FormulaJob copying = {formula, &source, 1, 0, source->dtype, .settings = &job->settings};
    Result result;
    Demand demand;
    Evaluation *evaluation = evaluation_open(&copying, &result, &demand, error);
    bool copied = evaluation && evaluation_run(evaluation, job, sink, error);
    evaluation_close(evaluation);
    free(formula);
    return copied;
}

bool share_store_operand(Source *source, int operand, bool stored, Job *job, Sink *sink,
                         Error *error)
{
    PartArray array = {.word = source->dtype, .place.size = source_shape(source)};
    share_operand_array(&array, operand);
    Sink *own = part_add_array(sink, &array, NULL, error);
    bool done = own && (!stored || copy(source, job, own, error)) && sink_commit(own, error);
    sink_close(own);
    return done;
}

bool share_run(Share *share, Job *job, Sink *sink, Error *error)
{
    job->observer->note(job->observer->context, "shard", share->cut.notes);
    return share->part.kind == PART_EMPTY || share->ops->run(share, job, sink, error);
}

void share_close(Share *share)
{
    if (!share)
        return;
    text_free(&share->names);
    share->ops->close(share);
}
