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

/* With `allows_absent`, names that the array lacks are passed over. */
static bool find_axes(const char *text, const Source *source, bool allows_absent, AxisList *axes,
                      Error *error)
{
    /* A dimension's name may hold a comma. */
    axes->count = 1;
    if (find_axis(text, (int)strlen(text), source, axes->axis, error))
        return true;
    for (axes->count = 0; axes->count < MAX_RANK; text++) {
        int length = (int)strcspn(text, ",");
        if (find_axis(text, length, source, &axes->axis[axes->count], error))
            axes->count++;
        else if (!allows_absent)
            return false;
        if (!*(text += length))
            return axes->count > 0;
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

static bool formulate(OpenTask *calculation, const Options *options, Text *formula, Error *error)
{
    const Source *source = calculation->operands.source[0];
    if (!source)
        return fail(error, ERROR_USAGE, "fft takes an array, not the number %s",
                    options->words.items[1]);
    AxisList axes;
    if (!find_axes(options->axis, source, options->all, &axes, error))
        return false;
    write_call(formula, &axes, options);
    digest_add_string(&calculation->operands.stamps.digest, text_string(formula));
    return formula->failed ? fail_no_memory(error)
                           : calculation_parse(calculation, formula->data, error);
}

static bool run(const Options *options, char *const *names, int count, Error *error)
{
    Options settled = *options;
    settled.axis = options->axis ? options->axis : "-1";
    return calculate(formulate, names, count, &settled, error);
}

const Command FFT_COMMAND = {
    "fft", "A", "the Fourier transform along an axis",
    1,     1,   OPTIONS_JOB | OPTIONS_BATCH | OPTIONS_FFT,
    run,
};
