#include "pipeline/task/outputs.h"

#include "core/io.h"
#include "core/signals.h"
#include "formats/dataset/variable_pattern.h"
#include "formats/files/stream_names.h"

#include <stdlib.h>

_Static_assert(MOST_RESULTS + 2 <= MOST_DOOMED_FILES, "signals also delete a report and a trace");

/* The options that only some outputs can follow. */
enum { FITS_FORMAT = 1, FITS_COMPRESS = 2, FITS_DATASET = 4, FITS_RANGE = 8, FITS_SHARDS = 16 };

static OutputOptions keep_only(OutputOptions options, const char *name, int kept)
{
    options.name = name;
    if (!(kept & FITS_FORMAT) || !name)
        options.format = NULL;
    if (!(kept & FITS_COMPRESS)) {
        options.compress_given = false;
        options.storage = (Storage){.chunks = options.storage.chunks};
    }
    if (!(kept & FITS_DATASET)) {
        options.storage.chunks = (Shape){0};
        options.attributes = (StringList){0};
    }
    if (!(kept & FITS_SHARDS))
        options.zarr_shards = (Shape){0};
    if (!(kept & FITS_RANGE)) {
        options.range = NULL;
        options.figure = (FigureOptions){0};
    }
    return options;
}

static int fits_format(const char *name)
{
    return name && !output_name_has_extension(name) ? FITS_FORMAT : 0;
}

static int fitting_options(const TaskOutput *output, const OutputOptions *given)
{
    const OutputName *name = &output->name;
    return fits_format(output->options.name) |
           (output_takes_compression(name, &given->storage) ? FITS_COMPRESS : 0) |
           (format_has(name->format, HAS_VARIABLES) ? FITS_DATASET : 0) |
           (format_has(name->format, HAS_SHARDS) ? FITS_SHARDS : 0) |
           (format_has(name->format, SHOWS_RANGE) ? FITS_RANGE : 0);
}

/* An option that fits no output stays with all, to be obeyed or refused as it is for one. */
static bool share_out_options(Outputs *outputs, const OutputOptions *given, Error *error)
{
    TaskOutput *end = outputs->item + outputs->count;
    int fitted = 0;
    for (const TaskOutput *output = outputs->item; output < end; output++)
        fitted |= fits_format(output->options.name);
    int format_for_all = ~fitted & FITS_FORMAT;
    for (TaskOutput *output = outputs->item; output < end; output++) {
        const char *name = output->options.name;
        output->options = keep_only(*given, name, fits_format(name) | format_for_all);
        if (!output_name_parse(&output->options, &output->name, error))
            return false;
        fitted |= fitting_options(output, given);
    }
    for (TaskOutput *output = outputs->item; output < end; output++)
        output->options =
            keep_only(*given, output->options.name, fitting_options(output, given) | ~fitted);
    return true;
}

static bool check_script_is_safe(const TaskOutput *output, const char *script_path, Error *error)
{
    struct stat script;
    struct stat target;
    return !script_path || output_is_stream(output->name.path) || stat(script_path, &script) != 0 ||
           stat(output->name.path, &target) != 0 || !same_file(&script, &target) ||
           fail(error, ERROR_USAGE, "%s: holds the formula; choose another name for the output",
                output->name.path);
}

static bool settle_name(Outputs *outputs, int number, const Task *task, Error *error)
{
    TaskOutput *output = &outputs->item[number];
    if (!output_name_parse(&output->options, &output->name, error) ||
        !check_script_is_safe(output, task->script_path, error))
        return false;
    output->first_in_file = number;
    for (int i = 0; i < number; i++) {
        const TaskOutput *other = &outputs->item[i];
        if (other->first_in_file == i && outputs_are_one_file(other->name.path, output->name.path))
            output->first_in_file = i;
        if (other->first_in_file == output->first_in_file &&
            !output_check_sharing(&other->name, &output->name, error))
            return false;
    }
    return !output->options.name || string_list_add(&outputs->paths, output->name.path) ||
           fail_no_memory(error);
}

static bool list_outputs(Outputs *outputs, const Task *task, int count, Error *error)
{
    if (count > MOST_RESULTS)
        return fail(error, ERROR_USAGE, "a job has at most %d results", MOST_RESULTS);
    if (count > 1 && task->output.shard.count > 0)
        return fail(error, ERROR_USAGE,
                    "--shard: a part holds one result, but this job has %d; run a job for each",
                    count);
    if (!(outputs->item = allocate((size_t)count * (sizeof(TaskOutput) + sizeof(Sink *)), error)))
        return false;
    outputs->sink = (Sink **)(void *)(outputs->item + count);
    outputs->count = count;
    for (int i = 0; i < count; i++) {
        TaskOutput *output = &outputs->item[i];
        output->claim = (Claim){-1, -1};
        output->save = i < task->saves ? &task->save[i] : NULL;
        output->options = task->output;
        output->options.name = output->save ? output->save->text : task->output.name;
    }
    return true;
}

bool outputs_claim(Outputs *outputs, const Task *task, bool has_value, Error *error)
{
    int count = task->saves + has_value;
    bool done = list_outputs(outputs, task, count, error) &&
                (count == 1 || share_out_options(outputs, &task->output, error));
    for (int i = 0; done && i < count; i++)
        done = settle_name(outputs, i, task, error);
    if (done && task->part_names) {
        OutputOptions any_part = task->output;
        any_part.name = task->part_names;
        done = output_name_parse(&any_part, &outputs->parts, error);
        outputs->parts.options = NULL;
    }
    for (int i = 0; done && !task->member && i < count; i++)
        done = outputs->item[i].first_in_file < i ||
               claim_take(&outputs->item[i].claim, outputs->item[i].name.path, error);
    return done;
}

static Shape *chunks_of(TaskOutput *output)
{
    return &output->options.storage.chunks;
}

static Shape *shards_of(TaskOutput *output)
{
    return &output->options.zarr_shards;
}

static bool has_rank_of(const Shape *asked, const TaskOutput *output)
{
    return asked->rank > 0 && asked->rank == output->result->shape.rank;
}

static void fit_shape(Outputs *outputs, Shape *(*asked)(TaskOutput *))
{
    TaskOutput *end = outputs->item + outputs->count;
    bool fit_any = false;
    for (TaskOutput *output = outputs->item; output < end; output++)
        fit_any |= has_rank_of(asked(output), output);
    for (TaskOutput *output = outputs->item; fit_any && output < end; output++)
        if (!has_rank_of(asked(output), output))
            *asked(output) = (Shape){0};
}

void outputs_fit_chunks(Outputs *outputs)
{
    fit_shape(outputs, chunks_of);
    fit_shape(outputs, shards_of);
}

/* It is enough that the pattern's dataset is one of those that the job writes to the file. */
static bool check_skipped(const Outputs *outputs, int first, const ArrayName *pattern, Error *error)
{
    Error cause = {0};
    for (int i = first; i < outputs->count; i++) {
        if (outputs->item[i].first_in_file != first)
            continue;
        if (output_check_skipped(&outputs->item[i].name, pattern, &cause))
            return true;
        if (cause.kind != ERROR_USAGE)
            break;
    }
    *error = cause;
    return false;
}

bool outputs_list_pattern(const Outputs *outputs, const ArrayName *pattern, bool for_operand,
                          StringList *paths, Error *error)
{
    Exclusion exclusion[MOST_RESULTS] = {0};
    for (int i = 0; i < outputs->count; i++) {
        const TaskOutput *output = &outputs->item[i];
        if (output->options.name && output->first_in_file == i)
            exclusion[i].path = outputs->parts.path[0] ? outputs->parts.path : output->name.path;
        exclusion[i].next = i + 1 < outputs->count ? &exclusion[i + 1] : NULL;
    }
    bool listed = pattern_list(pattern->path, exclusion, paths, error);
    for (int i = 0; listed && for_operand && i < outputs->count; i++)
        listed = !exclusion[i].was_matched || check_skipped(outputs, i, pattern, error);
    return listed;
}

bool outputs_check_unmatched(const Outputs *outputs, const ArrayName *operand, Error *error)
{
    for (int i = 0; i < outputs->count; i++) {
        const OutputName *name = &outputs->item[i].name;
        char path[PATH_MAX + 1];
        struct stat input;
        struct stat output;
        output_variable_path(name, path);
        if (format_has(name->format, HAS_VARIABLES) &&
            variable_pattern_covers(operand->dataset, path) && stat(operand->path, &input) == 0 &&
            stat(name->path, &output) == 0 && same_file(&input, &output))
            return fail(error, ERROR_USAGE,
                        "%s: also matches the output %s, which would then count as an input; "
                        "choose a name that the pattern does not match",
                        operand->label, path);
    }
    return true;
}

bool outputs_are_current(const Outputs *outputs, struct timespec newest_input)
{
    for (int i = 0; i < outputs->count; i++)
        if (!output_is_current(&outputs->item[i].name, newest_input))
            return false;
    return true;
}

static bool open_file(Outputs *outputs, int first, Error *error)
{
    NewSink wanted[MOST_RESULTS] = {0};
    int count = 0;
    for (int i = first; i < outputs->count; i++) {
        TaskOutput *output = &outputs->item[i];
        if (output->first_in_file != first)
            continue;
        output->options.earlier = outputs->last_file;
        wanted[count++] = (NewSink){&output->name, output->result, NULL};
    }
    bool opened = sinks_open(wanted, count, error);
    for (int i = first, next = 0; i < outputs->count; i++)
        if (outputs->item[i].first_in_file == first)
            outputs->sink[i] = wanted[next++].sink;
    if (opened && wanted->sink) {
        wanted->sink->file->earlier = outputs->last_file;
        outputs->last_file = wanted->sink->file;
    }
    return opened;
}

bool outputs_open(Outputs *outputs, Error *error)
{
    for (int i = 0; i < outputs->count; i++)
        if (outputs->item[i].result && outputs->item[i].first_in_file == i &&
            !open_file(outputs, i, error))
            return false;
    return true;
}

static bool complete(Outputs *outputs, bool streams, Error *error)
{
    for (int i = 0; i < outputs->count; i++) {
        Sink *sink = outputs->sink[i];
        if (!sink || sink->file->in_place != streams)
            continue;
        if (!sink_commit(sink, error))
            return false;
        outputs->item[i].legend = sink->legend;
    }
    for (StagedFile *file = outputs->last_file; file; file = file->earlier)
        if (file->in_place == streams &&
            !staged_file_seal(file, outputs->item->options.sync, error))
            return false;
    return true;
}

bool outputs_commit(Outputs *outputs, Error *error)
{
    return complete(outputs, false, error) && complete(outputs, true, error) &&
           staged_files_publish(outputs->last_file, error);
}

void outputs_close_sinks(Outputs *outputs)
{
    for (int i = 0; i < outputs->count; i++) {
        sink_close(outputs->sink[i]);
        outputs->sink[i] = NULL;
    }
    outputs->last_file = NULL;
}

void outputs_close(Outputs *outputs)
{
    for (int i = 0; i < outputs->count; i++)
        claim_release(&outputs->item[i].claim);
    string_list_free(&outputs->paths);
    free(outputs->item);
}
