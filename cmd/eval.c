#include "cmd/calculation.h"
#include "cmd/commands.h"

#include <stdlib.h>

static bool declare_bindings(Syntax *syntax, char *const *bindings, int count, Error *error)
{
    for (int i = 0; i < count; i++) {
        int length = formula_name_length(bindings[i]);
        if (length == 0 || bindings[i][length] != '=' || !bindings[i][length + 1])
            return fail(error, ERROR_USAGE,
                        "'%s' is not NAME=ARRAY; quote the formula, as in gpuproc eval 'x + 1' "
                        "x=data.npy",
                        bindings[i]);
        if (syntax_find(syntax, bindings[i], length) != NO_VARIABLE)
            return fail(error, ERROR_USAGE, "%.*s is given twice", length + 1, bindings[i]);
        if (!syntax_declare(syntax, bindings[i], length, error))
            return false;
    }
    return true;
}

/* Opens only the arrays that the formula uses. */
static bool open_bindings(Calculation *calculation, char *const *bindings, int count,
                          const Options *options, Error *error)
{
    char **used = allocate((size_t)(count + 1) * sizeof *used, error);
    int opened = 0;
    for (int i = 0; used && i < count; i++) {
        const Variable *variable = syntax_variable(&calculation->syntax, i);
        if (variable->is_used)
            used[opened++] = bindings[i] + variable->length + 1;
    }
    Operands *operands = &calculation->operands;
    bool done = used && operands_open(operands, used, opened, options, error);
    free((void *)used);
    for (int i = 0, next = 0; done && i < count; i++) {
        const Variable *variable = syntax_variable(&calculation->syntax, i);
        Argument argument = {0};
        if (variable->is_used) {
            argument = (Argument){operands->source[next], operands->number[next]};
            digest_add(&operands->stamps.digest, variable->name, (size_t)variable->length);
            digest_add_integer(&operands->stamps.digest, next++);
        }
        calculation_bind(calculation, argument);
    }
    return done;
}

static bool run(const Options *options, char *const *words, int count, Error *error)
{
    Calculation calculation = {0};
    Script script = {.text = words[0]};
    bool done = declare_bindings(&calculation.syntax, words + 1, count - 1, error) &&
                syntax_parse(&calculation.syntax, &script, error) &&
                open_bindings(&calculation, words + 1, count - 1, options, error);
    digest_add_string(&calculation.operands.stamps.digest, script.text);
    done = done && calculation_store_parsed(&calculation, options, error);
    calculation_close(&calculation);
    return done;
}

const Command EVAL_COMMAND = {
    "eval",
    "FORMULA [NAME=ARRAY]...",
    "a NumPy-style formula, reductions included",
    1,
    INT32_MAX,
    OPTIONS_JOB,
    run,
};
