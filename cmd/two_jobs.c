#include "cmd/two_jobs.h"

#include "cmd/history.h"
#include "formats/files/pattern.h"

#include <ctype.h>

/* A reduction that gets a job of its own. */
typedef struct {
    Text call; /* without any "np." before it */
    char name[24];
    bool is_number; /* so it is passed on as text, and widens no type */
    DType dtype;
} FirstJob;

static void add_call(Text *out, const char *first)
{
    const char *next = strchr(first, '(') + 1;
    for (int depth = 1; depth > 0; next++) {
        if (*next == '"' || *next == '\'')
            next = strchr(next + 1, *next);
        depth += (*next == '(') - (*next == ')');
    }
    text_add_bytes(out, first, (size_t)(next - first));
}

static bool is_in_name(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

/* A reduction of the number is a plain number again, as the original was: a written one would give
 * its functions a type. It also gives the number its kind back, since as text 3.0 is 3. */
static void add_stand_in(Text *out, const FirstJob *job)
{
    if (!job->is_number)
        text_add(out, job->name);
    else if (dtype_is_complex(job->dtype))
        text_printf(out, "sum(0j + %s)", job->name);
    else if (job->dtype == DTYPE_BOOL)
        text_printf(out, "any(%s)", job->name);
    else
        text_printf(out, dtype_is_float(job->dtype) ? "max(1.0 * %s)" : "max(%s)", job->name);
}

static void replace_call(Text *formula, const FirstJob *job)
{
    Text out = {.failed = formula->failed};
    const char *text = text_string(formula);
    for (const char *next = text; *next;) {
        size_t prefix = strncmp(next, "np.", 3) == 0 ? 3 : 0;
        if (job->call.length > 0 && strncmp(next + prefix, job->call.data, job->call.length) == 0 &&
            (next == text || !is_in_name(next[-1]))) {
            add_stand_in(&out, job);
            next += prefix + job->call.length;
        } else {
            text_add_bytes(&out, next++, 1);
        }
    }
    text_free(formula);
    *formula = out;
}

static void add_first_job(Text *out, const FirstJob *job, const Options *options)
{
    /* A plain number is not rounded to its type, and the cast keeps all its digits. */
    bool is_float = dtype_is_float(dtype_part(job->dtype));
    bool is_complex = dtype_is_complex(job->dtype);
    const char *cast = is_complex                 ? "complex128"
                       : is_float                 ? "float64"
                       : job->dtype == DTYPE_BOOL ? "int8"
                                                  : NULL;
    Text formula = {0};
    if (job->is_number && cast)
        text_printf(&formula, "%s(%s)", cast, text_string(&job->call));
    text_add(out, "gpuproc eval");
    history_add_word(out, text_string(formula.length > 0 ? &formula : &job->call));
    text_free(&formula);
    for (int i = 2; i < options->words.count; i++)
        history_add_word(out, options->words.items[i]);
    if (is_float && dtype_part(options->dtype) == DTYPE_FLOAT64)
        text_printf(out, " --dtype %s", cast);
    if (options->overflow != OVERFLOW_ERROR)
        text_printf(out, " --overflow %s", OVERFLOW_NAMES[options->overflow]);
    text_add(out, " --shard");
    history_add_word(out, options->shard);
    text_printf(out, " -o '%s_" SHARD_MARK ".h5'%s\n", job->name,
                options->output.update ? " --update" : "");
}

static void add_last_job(Text *out, const char *formula, const Options *options)
{
    text_add(out, "gpuproc");
    bool replaced = false;
    for (char *const *argument = options->arguments; *argument; argument++) {
        bool is_formula = !replaced && strcmp(*argument, options->words.items[1]) == 0;
        history_add_word(out, is_formula ? formula : *argument);
        replaced |= is_formula;
    }
}

void advise_two_jobs(const Syntax *syntax, const Culprits *culprits, const Options *options,
                     Error *error)
{
    enum { CALLS, MERGES, COMMANDS, LAST_FORMULA, BINDINGS, TEXTS };
    const Script *script = &syntax->script;
    if (syntax->statements > 1 || script->file || strchr(script->text, '#')) {
        error_set(error, ERROR_USAGE,
                  "--shard cannot go on from this reduction of all the data; compute it in a job "
                  "of its own, and give its result as an operand");
        script_point_at(script, culprits->item[0].column, error);
        return;
    }
    Text text[TEXTS] = {0};
    text_add(&text[LAST_FORMULA], script->text);
    int number = 0;
    for (const Culprit *culprit = culprits->item; culprit < culprits->item + culprits->count;
         culprit++) {
        FirstJob job = {.is_number = culprit->is_plain, .dtype = culprit->dtype};
        const char *name = job.name;
        do
            snprintf(job.name, sizeof job.name, "step%d", ++number);
        while (syntax_find(syntax, name, (int)strlen(name)) != NO_VARIABLE);
        add_call(&job.call, script->text + culprit->column);
        text_printf(&text[CALLS], "%s%s", text[CALLS].length ? " and " : "",
                    text_string(&job.call));
        add_first_job(&text[COMMANDS], &job, options);
        replace_call(&text[LAST_FORMULA], &job);
        text_free(&job.call);
        if (job.is_number) {
            text_printf(&text[BINDINGS], " %s=\"$(gpuproc merge %s_*.h5)\"", name, name);
        } else {
            text_printf(&text[BINDINGS], " %s=%s.h5", name, name);
            text_printf(&text[MERGES], ", and 'gpuproc merge %s_*.h5 -o %s.h5',", name, name);
        }
    }
    add_last_job(&text[COMMANDS], text_string(&text[LAST_FORMULA]), options);
    error_set(error, ERROR_USAGE,
              "--shard: the formula needs %s of all the data before it can go on; run these, each "
              "in all its shards%s before the last:",
              text_string(&text[CALLS]), text_string(&text[MERGES]));
    int length = snprintf(error->log, sizeof error->log, "%s%s", text_string(&text[COMMANDS]),
                          text_string(&text[BINDINGS]));
    if (length >= (int)sizeof error->log)
        snprintf(error->log, sizeof error->log,
                 "(too long to show: one eval for each of those, and one for the rest)");
    for (int i = 0; i < TEXTS; i++)
        text_free(&text[i]);
}
