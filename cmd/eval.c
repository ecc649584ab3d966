#include "cmd/calculation.h"
#include "cmd/commands.h"

static bool check_bindings(char *const *bindings, int count, Error *error)
{
    if (count > MAX_OPERANDS)
        return fail(error, ERROR_USAGE, "a formula has at most %d operands", MAX_OPERANDS);
    for (int i = 0; i < count; i++) {
        int length = formula_name_length(bindings[i]);
        if (length == 0 || bindings[i][length] != '=' || !bindings[i][length + 1])
            return fail(error, ERROR_USAGE,
                        "'%s' is not NAME=ARRAY; quote the formula, as in gpuproc eval 'x + 1' "
                        "x=data.npy",
                        bindings[i]);
        for (int earlier = 0; earlier < i; earlier++)
            if (strncmp(bindings[earlier], bindings[i], (size_t)length + 1) == 0)
                return fail(error, ERROR_USAGE, "%.*s is given twice", length + 1, bindings[i]);
    }
    return true;
}

/* Parses the text with a stand-in for each array, so that a mistake shows before any is opened.
 * Then lists the bindings that it uses. */
static bool find_used(Formula *formula, const char *text, char *const *bindings, int *count,
                      char **used, Error *error)
{
    formula->text = text;
    for (int i = 0; i < *count; i++) {
        int length = formula_name_length(bindings[i]);
        Number number;
        Term term = {TERM_OPERAND, .number = i};
        if (number_parse_complex(bindings[i] + length + 1, &number))
            term = (Term){TERM_NUMBER, .literal = literal_from_number(number)};
        formula_name(formula, bindings[i], length, formula_add(formula, term));
    }
    int root = formula_parse(formula, text, error);
    bool is_used[MAX_TERMS] = {0};
    for (int i = 0; i < formula->terms; i++) {
        is_used[i] |= i == root || formula->term[i].kind == TERM_NUMBER;
        for (int k = 0; k < formula->term[i].arguments; k++)
            is_used[formula->term[i].argument[k]] = true;
    }
    *count = 0;
    for (int i = 0; i < formula->names; i++)
        if (is_used[formula->name[i].term])
            used[(*count)++] = bindings[i];
    formula->terms = formula->reductions = formula->names = 0;
    return root != NO_TERM;
}

static bool evaluate(Calculation *calculation, const Options *options, char *const *words,
                     int count, Error *error)
{
    char *used[MAX_OPERANDS];
    char *arrays[MAX_OPERANDS];
    if (!find_used(calculation->formula, words[0], words + 1, &count, used, error))
        return false;
    for (int i = 0; i < count; i++)
        arrays[i] = used[i] + formula_name_length(used[i]) + 1;
    if (!operands_open(&calculation->operands, arrays, count, options, error))
        return false;
    for (int i = 0; i < count; i++)
        calculation_name(calculation, used[i], formula_name_length(used[i]), i);
    digest_add_string(&calculation->operands.stamps.digest, words[0]);
    int root = formula_parse(calculation->formula, words[0], error);
    return root != NO_TERM && calculation_store_term(calculation, root, words[0], options, error);
}

static bool run(const Options *options, char *const *words, int count, Error *error)
{
    Calculation calculation;
    bool done = calculation_open(&calculation, NULL, 0, options, error) &&
                check_bindings(words + 1, count - 1, error) &&
                evaluate(&calculation, options, words, count - 1, error);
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
