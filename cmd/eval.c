#include "cmd/calculation.h"
#include "cmd/commands.h"
#include "cmd/formula_file.h"
#include "cmd/option_values.h"

#include <stdlib.h>
#include <unistd.h>

static bool read_operands(char *const *words, int count, const Options *options, NamedText *operand,
                          Error *error)
{
    for (int i = 0; i < count; i++)
        if (!named_text_parse(words[i], &operand[i]))
            return fail(error, ERROR_USAGE, "'%s' is not NAME=ARRAY; %s", words[i],
                        options->formula_file
                            ? "--file gives the formula already"
                            : "quote the formula, as in gpuproc eval 'x + 1' x=data.npy");
    return true;
}

static bool run(const Options *options, char *const *words, int count, Error *error)
{
    const char *file = options->formula_file;
    Task task = task_from_options(options);
    if (!file) {
        task.script.text = *words++;
        count--;
    }
    NamedText *operand = allocate((size_t)(count + 1) * sizeof *operand, error);
    task.operand = operand;
    task.operands = count;
    Text text = {0};
    bool done = operand && read_operands(words, count, options, operand, error) &&
                (!file || formula_file_read(file, &task, &text, error)) &&
                calculate_task(&task, NULL, options, error);
    if (!done && !file && error->kind == ERROR_USAGE && access(task.script.text, R_OK) == 0 &&
        strpbrk(task.script.text, "./")) {
        *error = (Error){0};
        error_set(error, ERROR_USAGE,
                  "'%s' is a file; name an array as x=FILE, or give a formula's file with --file",
                  task.script.text);
    }
    text_free(&text);
    free(operand);
    return done;
}

const Command EVAL_COMMAND = {
    "eval",
    "FORMULA [NAME=ARRAY]...",
    "a NumPy-style formula, reductions included",
    1,
    INT32_MAX,
    OPTIONS_JOB | OPTIONS_BATCH | OPTIONS_EVAL,
    run,
};
