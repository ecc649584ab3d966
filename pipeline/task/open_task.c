/* Binds a task's names, and plans its formula. */
#include "pipeline/task/open_task.h"

#include "core/spelling.h"
#include "formats/cf/fill_choice.h"

#include <stdio.h>
#include <stdlib.h>

static bool bind(OpenTask *self, Argument argument, Error *error)
{
    text_add_bytes(&self->argument_bytes, &argument, sizeof argument);
    return !self->argument_bytes.failed || fail_no_memory(error);
}

static bool name_argument(OpenTask *self, const char *name, Argument argument, Error *error)
{
    return bind(self, argument, error) &&
           syntax_declare(&self->syntax, name, (int)strlen(name), error);
}

bool task_name_number(OpenTask *self, const char *name, Number number, Error *error)
{
    return name_argument(self, name, (Argument){.number = number}, error);
}

bool task_adopt(OpenTask *self, const char *name, Source *source, Error *error)
{
    operands_close(&self->operands);
    return operands_adopt(&self->operands, source, error) &&
           name_argument(self, name, (Argument){.source = source}, error);
}

bool task_parse(OpenTask *self, const Script *script, Error *error)
{
    return syntax_parse(&self->syntax, script, error);
}

static bool declare_operands(Syntax *syntax, const Task *task, Error *error)
{
    for (const NamedText *each = task->operand; each < task->operand + task->operands; each++) {
        if (syntax_find(syntax, each->name, each->length) != NO_VARIABLE)
            return fail(error, ERROR_USAGE, "%.*s= is given twice", each->length, each->name);
        if (!syntax_declare(syntax, each->name, each->length, error))
            return false;
    }
    return true;
}

static bool refuse_unknown(const Syntax *syntax, const NamedText *save, Error *error)
{
    char word[LONGEST_NAME + 1];
    char nearest[LONGEST_NAME + 1] = "";
    snprintf(word, sizeof word, "%.*s", save->length, save->name);
    Spelling spelling = {.word = word};
    syntax_offer_names(syntax, &spelling, nearest);
    if (spelling.nearest)
        return fail(error, ERROR_USAGE, "--save: unknown name '%s'; did you mean %s?", word,
                    nearest);
    return fail(error, ERROR_USAGE,
                "--save: unknown name '%s'; assign it in the formula, as in '%s = x + 1'", word,
                word);
}

static bool check_results(Syntax *syntax, const Task *task, Error *error)
{
    for (const NamedText *save = task->save; save < task->save + task->saves; save++) {
        int variable = syntax_find(syntax, save->name, save->length);
        if (variable == NO_VARIABLE)
            return refuse_unknown(syntax, save, error);
        syntax_variable(syntax, variable)->is_used = true;
    }
    if (syntax->has_value || (task->saves > 0 && !task->output.name))
        return true;
    const Variable *last = syntax_variable(syntax, syntax_variables(syntax) - 1);
    return fail(error, ERROR_USAGE,
                "the formula ends with an assignment, and has no value%s; end it with '; %.*s', or "
                "give --save %.*s=PATH",
                task->output.name ? " for -o" : "", last->length, last->name, last->length,
                last->name);
}

static bool is_needed(const OpenTask *self, int operand)
{
    return !self->task.script.text || syntax_variable(&self->syntax, operand)->is_used;
}

static bool open_operands(OpenTask *self, Error *error)
{
    const Task *task = &self->task;
    const char **text = allocate((size_t)(task->operands + 1) * sizeof *text, error);
    int count = 0;
    for (int i = 0; text && i < task->operands; i++)
        if (is_needed(self, i))
            text[count++] = task->operand[i].text;
    Operands *operands = &self->operands;
    bool done = text && operands_open(operands, text, count, task, &self->outputs, error);
    free((void *)text);
    for (int i = 0, next = 0; done && i < task->operands; i++) {
        Argument argument = {0};
        if (is_needed(self, i)) {
            argument = (Argument){operands->source[next], operands->number[next]};
            next++;
        }
        done = bind(self, argument, error);
    }
    return done;
}

/* A script counts by its text, and by the names under which it uses the operands. */
static void stamp_script(OpenTask *self)
{
    const Task *task = &self->task;
    FileStamps *stamps = &self->operands.stamps;
    for (int i = 0, next = 0; i < task->operands; i++) {
        if (!is_needed(self, i))
            continue;
        digest_add(&stamps->digest, task->operand[i].name, (size_t)task->operand[i].length);
        digest_add_integer(&stamps->digest, next++);
    }
    digest_add_string(&stamps->digest, task->script.text);
    if (task->script.file)
        digest_add_string(&stamps->digest, "lines end statements");
    struct stat file;
    if (task->script_path && stat(task->script_path, &file) == 0 && S_ISREG(file.st_mode) &&
        time_is_before(stamps->newest, file.st_mtim))
        stamps->newest = file.st_mtim;
}

bool task_read_script(const Task *task, Syntax *syntax, Error *error)
{
    return declare_operands(syntax, task, error) &&
           (!task->script.text ||
            (syntax_parse(syntax, &task->script, error) && check_results(syntax, task, error)));
}

bool task_open(OpenTask *self, const Task *task, Error *error)
{
    *self = (OpenTask){.task = *task};
    bool has_script = task->script.text != NULL;
    bool done = task_read_script(task, &self->syntax, error) &&
                outputs_claim(&self->outputs, task, !has_script || self->syntax.has_value, error) &&
                open_operands(self, error);
    if (done && has_script)
        stamp_script(self);
    self->task.operand = NULL;
    return done;
}

static bool run_whole(void *computation, Job *job, Sink *const *sink, Error *error)
{
    return computation_run(computation, job, sink, error);
}

/* Whether it is an integer type with values that float32 lacks. */
static bool is_long_integer(DType dtype)
{
    return dtype != DTYPE_NONE && !dtype_is_float(dtype_part(dtype)) && dtype_size(dtype) >= 4;
}

static bool plan(OpenTask *self, ComputationGoal goal, const Wanted *wanted, int results,
                 Error *error)
{
    const Task *task = &self->task;
    const Operands *operands = &self->operands;
    Request request = {&self->syntax,
                       (const Argument *)(const void *)self->argument_bytes.data,
                       (int)(self->argument_bytes.length / sizeof(Argument)),
                       {.dtype = task->dtype,
                        .overflow = task->overflow,
                        .precision = task->precision,
                        .settings = &task->settings,
                        .pairing = &operands->pairing,
                        .member = task->member,
                        .widens_reductions = is_long_integer(task->dtype)},
                       goal,
                       wanted,
                       results};
    if (!(self->computation = computation_open(&request, error)))
        return false;
    self->workload =
        (Workload){operands->distinct, operands->distinct_count,
                   *computation_demand(self->computation), run_whole, .context = self->computation};
    return true;
}

static bool run_share(void *share, Job *job, Sink *const *sink, Error *error)
{
    return share_run(share, job, *sink, error);
}

static void close_share(void *share)
{
    share_close(share);
}

static bool keep_to_share(OpenTask *self, Culprits *culprits)
{
    TaskOutput *output = self->outputs.item;
    Share *share = computation_share(self->computation, &output->options, culprits);
    if (!share)
        return false;
    /* Parts fit together only if they were cut alike. */
    digest_add_string(&self->operands.stamps.digest, digest_text(share->cut.grid).text);
    output->result = &share->result;
    Workload *work = &self->workload;
    *work = (Workload){work->input, work->inputs, share->demand, run_share, close_share, share};
    return true;
}

bool task_plan(OpenTask *self, Culprits *culprits, Error *error)
{
    const Operands *operands = &self->operands;
    const Metadata *first = operands->distinct_count > 0 ? operands->distinct[0]->metadata : NULL;
    Outputs *outputs = &self->outputs;
    Wanted *wanted = allocate((size_t)outputs->count * sizeof *wanted, error);
    for (int i = 0; wanted && i < outputs->count; i++) {
        const TaskOutput *output = &outputs->item[i];
        const NamedText *save = output->save;
        wanted[i] =
            (Wanted){save ? syntax_find(&self->syntax, save->name, save->length) : NO_VARIABLE,
                     output->name.format == FORMAT_NETCDF,
                     fill_choose(&output->options, output->name.format, first)};
    }
    bool is_shard = self->task.output.shard.count > 0;
    bool planned =
        wanted && plan(self, is_shard ? GOAL_SHARE : GOAL_ARRAYS, wanted, outputs->count, error);
    free(wanted);
    if (!planned)
        return false;
    for (int i = 0; i < outputs->count; i++)
        outputs->item[i].result = computation_result(self->computation, i);
    outputs_fit_chunks(outputs);
    return !is_shard || keep_to_share(self, culprits);
}

bool task_plan_figures(OpenTask *self, const char *const *names, Error *error)
{
    Wanted wanted[MAX_REDUCTIONS] = {0};
    int count = 0;
    for (; names[count]; count++)
        wanted[count].variable =
            syntax_find(&self->syntax, names[count], (int)strlen(names[count]));
    return plan(self, GOAL_FIGURES, wanted, count, error);
}

const Figure *task_figure(const OpenTask *self, int number)
{
    return computation_figure(self->computation, number);
}

void task_close(OpenTask *self)
{
    if (self->workload.close)
        self->workload.close(self->workload.context);
    computation_close(self->computation);
    operands_close(&self->operands);
    syntax_free(&self->syntax);
    text_free(&self->argument_bytes);
    outputs_close(&self->outputs);
}
