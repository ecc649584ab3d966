/* convert, and print, which is convert without an output. */
#include "cmd/calculation.h"
#include "cmd/commands.h"

static bool run(const Options *options, char *const *operands, int count, Error *error)
{
    Options copying = *options;
    copying.output.copying = options->dtype == DTYPE_NONE ? COPYING_AS_STORED : COPYING_VALUES;
    return calculate("a", operands, count, &copying, error);
}

const Command CONVERT_COMMAND = {
    "convert", "A", "A in another format, type or compression", 1, 1, OPTIONS_JOB, run,
};

const Command PRINT_COMMAND = {"print", "A", "A as text", 1, 1, OPTIONS_RUN | OPTIONS_RESULT, run};
