/* convert, and print, which is convert without an output. */
#include "cmd/calculation.h"
#include "cmd/commands.h"
#include "formats/cf/packing.h"

/* Stored values, as decode=no gives them, may well be packed already. */
static bool check_packing(const Source *source, const Options *options, Error *error)
{
    bool changes_type = source && options->dtype != DTYPE_NONE && options->dtype != source->dtype &&
                        (!source->metadata || source->metadata->decoded);
    return !changes_type || packing_warn_if_assigned(&options->output.attributes, source->label,
                                                     options->output.warnings, error);
}

static bool formulate(OpenTask *calculation, const Options *options, Text *formula, Error *error)
{
    (void)formula;
    return check_packing(calculation->operands.source[0], options, error) &&
           calculation_parse(calculation, "a", error);
}

static bool run(const Options *options, char *const *operands, int count, Error *error)
{
    Options copying = *options;
    copying.output.copying = options->dtype == DTYPE_NONE ? COPYING_AS_STORED : COPYING_VALUES;
    return calculate(formulate, operands, count, &copying, error);
}

const Command CONVERT_COMMAND = {
    "convert", "A", "A in another format, type or compression", 1, 1, OPTIONS_JOB | OPTIONS_BATCH,
    run,
};

const Command PRINT_COMMAND = {"print", "A", "A as text", 1, 1, OPTIONS_RUN | OPTIONS_RESULT, run};
