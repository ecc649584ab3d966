#include "pipeline/task/operands.h"

#include "formats/names/array_name.h"
#include "formats/views/stacked_text.h"
#include "pipeline/run/job.h"
#include "pipeline/run/memory.h"

#include <stdlib.h>

/* An array operand before it is read. */
typedef struct {
    ArrayName name;     /* without a label if the operand is a number */
    int first_use;      /* the first operand that is spelt alike */
    Input *input;       /* NULL for a pattern, and once the source has it */
    StringList matches; /* of a pattern, until the source has them */
} Pending;

typedef struct {
    Operands *operands;
    const OutputOptions *options;
    const Outputs *outputs;
    const Settings *settings;
    bool is_copied;
    Pending array[];
} Opening;

/* Stamps come before the files are read, so that a change in between shows at the next run. */
static bool add_stamps(const Opening *self, Pending *array, Error *error)
{
    const ArrayName *name = &array->name;
    FileStamps *stamps = &self->operands->stamps;
    digest_add_string(&stamps->digest, name->label + strlen(name->path));
    bool listed = !name->is_pattern ||
                  outputs_list_pattern(self->outputs, name, true, &array->matches, error);
    stamps_add_all(stamps, &array->matches, &self->outputs->paths);
    if (!name->is_pattern)
        stamps_add(stamps, name->path, &self->outputs->paths);
    return listed;
}

static bool check_stamps(const Opening *self, const char *label, Error *error)
{
    const FileStamps *stamps = &self->operands->stamps;
    if ((self->options->update || self->options->shard.count > 0) && stamps->absence)
        return fail(error, stamps->failure ? ERROR_IO : ERROR_NOT_FOUND, "%s: %s", label,
                    strerror(stamps->absence));
    if (self->options->shard.count > 0 && (stamps->has_stream || stamps->has_output))
        return fail(error, ERROR_USAGE, "%s: %s, so --shard cannot share it out; %s", label,
                    stamps->has_stream ? "is a stream" : "is in the output's file",
                    stamps->has_stream ? "save it as a file first" : "choose another output");
    return !self->options->update || !(stamps->has_stream || stamps->has_output) ||
           fail(error, ERROR_USAGE,
                "%s: %s, so --update cannot tell if it has changed; use --force", label,
                stamps->has_stream ? "is a stream" : "is in the output's file");
}

static bool open_input(Opening *self, int number, const char *text, Error *error)
{
    Pending *array = &self->array[number];
    ArrayName *name = &array->name;
    if (!array_name_parse(text, name, error))
        return false;
    name->warnings = self->options->warnings;
    if (!array_name_warn(name, error) || !add_stamps(self, array, error) ||
        !check_stamps(self, text, error) || !outputs_check_unmatched(self->outputs, name, error))
        return false;
    while (!self->array[array->first_use].name.label ||
           strcmp(self->array[array->first_use].name.label, text) != 0)
        array->first_use++;
    if (name->is_pattern || array->first_use < number || source_is_store(name->path))
        return true;
    array->input = input_open(name->path, text, error);
    for (const Pending *other = self->array; array->input && other < array; other++)
        if (other->input && inputs_are_one_stream(other->input, array->input))
            return fail(error, ERROR_USAGE,
                        "%s and %s are one stream; spell them alike to use it twice",
                        other->name.label, text);
    return array->input != NULL;
}

static bool open_source(Opening *self, int number, Error *error)
{
    Operands *operands = self->operands;
    Pending *array = &self->array[number];
    ArrayName *name = &array->name;
    if (array->first_use < number) {
        operands->source[number] = operands->source[array->first_use];
        return true;
    }
    name->is_copied = self->is_copied;
    name->is_verbatim = self->options->is_verbatim;
    name->threads = job_threads(self->settings);
    name->memory = memory_ceiling(self->settings);
    Source *source = source_open(name, array->input, &array->matches, error);
    array->input = NULL;
    if (source && name->is_verbatim)
        source = stacked_text_thin(source, self->options->folds_stack, error);
    if (!source)
        return false;
    operands->source[number] = operands->distinct[operands->distinct_count++] = source;
    if (source->metadata)
        stamps_add_seen(&operands->stamps, &source->metadata->holders, &source->metadata->stamps,
                        &self->outputs->paths);
    /* A variable lies in a file, so each shard can copy one that it must read in order. */
    bool is_cut = source->metadata && self->options->shard.count > 0;
    bool fits = check_stamps(self, name->label, error) &&
                source_warn_of_shortfalls(source, true, name->warnings, error) &&
                (!is_cut || source_spool(source, error)) &&
                pairing_check_files(&operands->pairing, source->metadata, &name->join, error);
    for (int i = 0; fits && i < operands->distinct_count - 1; i++)
        fits = pairing_check_indexed(&operands->pairing, operands->distinct[i]->metadata,
                                     source->metadata, error);
    return fits;
}

static bool make_room(Operands *operands, Error *error)
{
    size_t count = (size_t)operands->count;
    if (!(operands->number = allocate(count * (sizeof(Number) + 2 * sizeof(Source *)) + 1, error)))
        return false;
    operands->source = (Source **)(void *)(operands->number + count);
    operands->distinct = operands->source + count;
    return true;
}

bool operands_adopt(Operands *operands, Source *source, Error *error)
{
    *operands = (Operands){.count = 1};
    if (!make_room(operands, error)) {
        source_close(source);
        return false;
    }
    operands->source[0] = operands->distinct[operands->distinct_count++] = source;
    return true;
}

bool operands_open(Operands *operands, const char *const *names, int count, const Task *task,
                   const Outputs *outputs, Error *error)
{
    const OutputOptions *output = &task->output;
    *operands =
        (Operands){.count = count,
                   .pairing = {task->align, output->warnings, memory_ceiling(&task->settings)}};
    Opening *self = make_room(operands, error)
                        ? allocate(sizeof *self + (size_t)count * sizeof(Pending), error)
                        : NULL;
    if (!self)
        return false;
    self->operands = operands;
    self->options = output;
    self->outputs = outputs;
    self->settings = &task->settings;
    self->is_copied = output->copying == COPYING_AS_STORED &&
                      format_has(outputs->item->name.format, HAS_VARIABLES);
    /* A writer such as tee opens all of its FIFOs before it writes to any. */
    bool opened = true;
    for (int i = 0; opened && i < count; i++) {
        if (number_parse_complex(names[i], &operands->number[i]))
            digest_add_number(&operands->stamps.digest, operands->number[i]);
        else
            opened = open_input(self, i, names[i], error);
    }
    for (int i = 0; i < count; i++) {
        opened = opened && (!self->array[i].name.label || open_source(self, i, error));
        input_close(self->array[i].input);
        string_list_free(&self->array[i].matches);
    }
    free(self);
    return opened;
}

bool operand_is_complex(const Operands *operands, int number)
{
    const Source *source = operands->source[number];
    return source ? dtype_is_complex(source->dtype) : operands->number[number].is_complex;
}

void operands_close(Operands *operands)
{
    for (int i = 0; i < operands->distinct_count; i++)
        source_close(operands->distinct[i]);
    free(operands->number);
}
