#include "cmd/calculation.h"
#include "cmd/commands.h"

#include <inttypes.h>

/* One of --axis is a number, or a dimension's name. */
static bool find_axis(const char *text, int length, const Source *source, int *axis, Error *error)
{
    char word[32];
    snprintf(word, sizeof word, "%.*s", length, text);
    Number number;
    if (number_parse(word, &number) && !number.is_float) {
        *axis = (int)fmax(fmin(number.real, INT16_MAX), INT16_MIN);
        *axis += *axis < 0 && *axis >= -source->shape.rank ? source->shape.rank : 0;
        return true;
    }
    Axes axes;
    axes_of_source(&axes, source);
    return axes_look_up(&axes, text, length, axis, error) ||
           fail(error, error->kind, "%s: %s", source->label, error->message);
}

static bool find_axes(const char *text, const Source *source, AxisList *axes, Error *error)
{
    /* A dimension's name may hold a comma. */
    axes->count = 1;
    if (find_axis(text, (int)strlen(text), source, axes->axis, error))
        return true;
    for (axes->count = 0; axes->count < MAX_RANK; text++) {
        int length = (int)strcspn(text, ",");
        if (!find_axis(text, length, source, &axes->axis[axes->count++], error))
            return false;
        if (!*(text += length))
            return true;
    }
    return fail(error, ERROR_USAGE, "--axis: an array has at most %d axes", MAX_RANK);
}

/* --length is along the last of the axes. */
static void write_call(Text *out, const AxisList *axes, const Options *options)
{
    text_printf(out, "%s%sfftn(a, axes=(", options->inverse ? "i" : "", options->real ? "r" : "");
    for (int i = 0; i < axes->count; i++)
        text_printf(out, "%d,", axes->axis[i]);
    if (options->length > 0) {
        text_add(out, "), s=(");
        for (int i = 0; i < axes->count - 1; i++)
            text_printf(out, "a.shape[%d],", axes->axis[i]);
        text_printf(out, "%" PRId64, options->length);
    }
    text_add(out, "))");
}

static bool transform(Calculation *calculation, const Options *options, const char *name,
                      Text *formula, Error *error)
{
    const Source *source = calculation->operands.source[0];
    if (!source)
        return fail(error, ERROR_USAGE, "fft takes an array, not the number %s", name);
    AxisList axes;
    if (!find_axes(options->axis ? options->axis : "-1", source, &axes, error))
        return false;
    write_call(formula, &axes, options);
    digest_add_string(&calculation->operands.stamps.digest, text_string(formula));
    return formula->failed ? fail_no_memory(error)
                           : calculation_store(calculation, formula->data, options, error);
}

static bool run(const Options *options, char *const *names, int count, Error *error)
{
    Calculation calculation;
    Text formula = {0};
    bool done = calculation_open(&calculation, names, count, options, error) &&
                transform(&calculation, options, names[0], &formula, error);
    calculation_close(&calculation);
    text_free(&formula);
    return done;
}

const Command FFT_COMMAND = {
    "fft", "A", "the Fourier transform along an axis", 1, 1, OPTIONS_JOB | OPTIONS_FFT, run,
};
