#include "pipeline/task/identity.h"

#include <stdio.h>

void digest_add_number(Digest *digest, Number number)
{
    digest_add_integer(digest, number.is_float);
    digest_add(digest, &number.real, sizeof number.real);
    digest_add(digest, &number.magnitude, sizeof number.magnitude);
    if (number.is_complex)
        digest_add(digest, &number.imaginary, sizeof number.imaginary);
}

static void digest_add_shape(Digest *digest, const Shape *shape)
{
    digest_add_string(digest, shape_text(shape).text);
}

static void add_figure(Digest *digest, const FigureOptions *figure)
{
    const char *texts[] = {figure->title, figure->label};
    const AxisOption *axes[] = {&figure->x, &figure->y};
    for (int i = 0; i < 2; i++) {
        digest_add_integer(digest, texts[i] != NULL);
        digest_add_string(digest, texts[i]);
        digest_add_integer(digest, axes[i]->label ? axes[i]->length : -1);
        digest_add(digest, axes[i]->label, (size_t)axes[i]->length);
        digest_add(digest, axes[i]->ends, sizeof axes[i]->ends);
    }
    for (int i = 0; i < figure->word_count; i++)
        digest_add_string(digest, figure->words[i]);
}

static void add_output(Digest *digest, const OutputName *target)
{
    const OutputOptions *output = target->options;
    digest_add_string(digest, format_name(target->format));
    digest_add_integer(digest, target->gzip);
    digest_add_integer(digest, output->range != NULL);
    if (output->range)
        digest_add(digest, output->range, 2 * sizeof *output->range);
    if (output->figure.is_wanted)
        add_figure(digest, &output->figure);
    const Storage *storage = &output->storage;
    digest_add_string(digest, !output->compress_given ? ""
                              : storage->gzip         ? "gzip"
                              : storage->zstd         ? "zstd"
                              : storage->bitshuffle   ? "bitshuffle"
                                                      : "none");
    digest_add_integer(digest, storage->level);
    digest_add_shape(digest, &storage->chunks);
    if (output->zarr_shards.rank > 0)
        digest_add_shape(digest, &output->zarr_shards);
    if (output->fill_value)
        digest_add_number(digest, *output->fill_value);
    for (int i = 0; i < output->attributes.count; i++)
        digest_add_string(digest, output->attributes.items[i]);
}

JobIdentity job_identity(const Task *task, const FileStamps *inputs, const NamedText *save,
                         const OutputName *output)
{
    const TaskKind *kind = &task->kind;
    Digest digest = stamps_digest(inputs);
    digest_add_string(&digest, kind->command);
    digest_add_string(&digest, dtype_name(task->dtype));
    digest_add_integer(&digest, task->overflow);
    digest_add_number(&digest, kind->scale);
    digest_add_number(&digest, kind->offset);
    digest_add_number(&digest, kind->alpha);
    digest_add_number(&digest, kind->beta);
    digest_add_integer(&digest, kind->transpose_a);
    digest_add_integer(&digest, kind->transpose_b);
    digest_add_integer(&digest, task->precision);
    digest_add_shape(&digest, &kind->shape);
    digest_add(&digest, &kind->seed, sizeof kind->seed);
    add_output(&digest, output);
    if (save) {
        digest_add_string(&digest, "saves");
        digest_add(&digest, save->name, (size_t)save->length);
    }
    JobIdentity identity;
    snprintf(identity.text, sizeof identity.text, "2:%s", digest_text(digest).text);
    return identity;
}
