#include "cmd/commands.h"
#include "cmd/operands.h"
#include "cmd/run.h"
#include "formats/metadata/fill_choice.h"
#include "pipeline/shard/fft_share.h"

/* --axis is a number, or a dimension's name. */
static bool find_axis(const char *text, const Source *source, int *axis, Error *error)
{
    Number number = number_from_int(-1);
    if (!text || (number_parse(text, &number) && !number.is_float)) {
        *axis = (int)fmax(fmin(number.real, INT16_MAX), INT16_MIN);
        return true;
    }
    Axes axes;
    axes_of_source(&axes, source);
    return axes_look_up(&axes, text, (int)strlen(text), axis, error) ||
           fail(error, error->kind, "%s: %s", source->label, error->message);
}

static bool transform(const Options *options, Operands *operands, const char *name, Error *error)
{
    FftJob job = {operands->source[0], 0,
                  options->length,     options->inverse,
                  options->real,       options->dtype,
                  options->overflow,   fill_choose(&options->output, options->target.format, NULL)};
    if (!job.source)
        return fail(error, ERROR_USAGE, "fft takes an array, not the number %s", name);
    if (!find_axis(options->axis, job.source, &job.axis, error))
        return false;
    const int64_t choices[] = {job.axis + (job.axis < 0 ? job.source->shape.rank : 0), job.length,
                               job.inverse, job.real};
    digest_add(&operands->stamps.digest, choices, sizeof choices);
    if (options->shard)
        return run_share(fft_share_open(&job, &options->output, error), &operands->stamps, options,
                         error);
    Task task = {&operands->stamps, .stores = true};
    return run_plan(fft_plan(&job, &task.result, &task.demand, error), &task, options, error);
}

static bool run(const Options *options, char *const *names, int count, Error *error)
{
    Operands operands;
    bool done = operands_open(&operands, names, count, options, error) &&
                transform(options, &operands, names[0], error);
    operands_close(&operands);
    return done;
}

const Command FFT_COMMAND = {
    "fft", "A", "the Fourier transform along an axis", 1, 1, OPTIONS_JOB | OPTIONS_FFT, run,
};
