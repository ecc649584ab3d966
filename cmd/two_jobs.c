#include "cmd/two_jobs.h"

#include "cmd/history.h"
#include "formats/pattern.h"

#include <ctype.h>

/* The text of a call, without any "np." before it. */
typedef struct {
    const char *first;
    int length;
} Call;

static Call call_at(const char *first)
{
    const char *next = strchr(first, '(') + 1;
    for (int depth = 1; depth > 0; next++) {
        if (*next == '"' || *next == '\'')
            next = strchr(next + 1, *next);
        depth += (*next == '(') - (*next == ')');
    }
    return (Call){first, (int)(next - first)};
}

static bool is_in_name(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

static void add_replaced(Text *out, const char *text, Call call, const char *stand_in)
{
    for (const char *next = text; *next;) {
        int prefix = strncmp(next, "np.", 3) == 0 ? 3 : 0;
        bool matches = strncmp(next + prefix, call.first, (size_t)call.length) == 0 &&
                       (next == text || !is_in_name(next[-1]));
        text_add_bytes(out, matches ? stand_in : next, matches ? strlen(stand_in) : 1);
        next += matches ? prefix + call.length : 1;
    }
}

static void add_first_job(Text *out, const char *call, const char *name, const Options *options)
{
    text_add(out, "gpuproc eval");
    history_add_word(out, call);
    for (int i = 2; i < options->words.count; i++)
        history_add_word(out, options->words.items[i]);
    if (dtype_part(options->dtype) == DTYPE_FLOAT64)
        text_add(out, " --dtype float64");
    text_add(out, " --shard");
    history_add_word(out, options->shard);
    text_printf(out, " -o '%s_" SHARD_MARK ".h5'%s\n", name,
                options->output.update ? " --update" : "");
}

static void add_second_job(Text *out, const char *text, const Options *options)
{
    text_add(out, "gpuproc");
    bool replaced = false;
    for (char *const *argument = options->arguments; *argument; argument++) {
        bool is_formula = !replaced && strcmp(*argument, options->words.items[1]) == 0;
        history_add_word(out, is_formula ? text : *argument);
        replaced |= is_formula;
    }
}

void advise_two_jobs(const Formula *formula, int culprit, const Options *options, Error *error)
{
    const Reduction *reduction = &formula->reduction[formula->term[culprit].number];
    Call call = call_at(formula->text + formula->term[culprit].column);
    char name[16] = "first";
    for (int number = 2; formula_find(formula, name, (int)strlen(name)) != NO_TERM; number++)
        snprintf(name, sizeof name, "first%d", number);
    /* Given as a number it widens no type, as in the formula; but 3.0 is printed as 3. */
    bool is_number = reduction->axes == ALL_AXES && !reduction->keepdims;
    Reducer reducer = reduction->rule.reducer;
    bool is_float = is_number && reducer >= REDUCER_MEAN && reducer <= REDUCER_STD;
    char stand_in[32];
    snprintf(stand_in, sizeof stand_in, is_float ? "(1.0 * %s)" : "%s", name);
    Text first = {0};
    Text second = {0};
    Text commands = {0};
    text_add_bytes(&first, call.first, (size_t)call.length);
    add_replaced(&second, formula->text, call, stand_in);
    add_first_job(&commands, text_string(&first), name, options);
    add_second_job(&commands, text_string(&second), options);
    if (is_number)
        text_printf(&commands, " %s=\"$(gpuproc merge %s_*.h5)\"", name, name);
    else
        text_printf(&commands, " %s=%s.h5", name, name);
    char between[80] = "";
    if (!is_number)
        snprintf(between, sizeof between, " and 'gpuproc merge %s_*.h5 -o %s.h5'", name, name);
    error_set(error, ERROR_USAGE,
              "--shard: the formula needs %s of all the data before it can go on; run every shard "
              "of the first command%s, then those of the second:",
              text_string(&first), between);
    snprintf(error->log, sizeof error->log, "%s", text_string(&commands));
    text_free(&commands);
    text_free(&second);
    text_free(&first);
}
