#include "pipeline/pass/code.h"

#include "kernels/reduction_finish.h"
#include "pipeline/run/faults.h"

#include <stdlib.h>

/* Builds the program of one launch. */
typedef struct {
    Context *context;
    PassCode *code;
    const IndexMap *frame;
    Expression expression;
    Value value[MAX_TERMS];
} Builder;

static int bind(PassCode *code, Binding binding)
{
    for (int tag = 0; tag < code->bindings; tag++)
        if (memcmp(&code->binding[tag], &binding, sizeof binding) == 0)
            return tag;
    code->binding[code->bindings] = binding;
    return code->bindings++;
}

/* `stored` leads from the term's axes to the array's. */
static int bind_input(Builder *self, PassInput input, const Shape *shape, const IndexMap *stored)
{
    PassCode *code = self->code;
    IndexMap to_frame = index_map_inverse(self->frame);
    IndexMap broadcast = index_map_broadcast(shape, false, self->frame->rank);
    IndexMap to_term = index_map_compose(&to_frame, &broadcast);
    input.map = index_map_compose(&to_term, stored);
    int number = 0;
    while (number < code->inputs &&
           (code->input[number].is_reduction != input.is_reduction ||
            code->input[number].number != input.number ||
            memcmp(&code->input[number].map, &input.map, sizeof input.map) != 0))
        number++;
    self->expression.program->too_large |= number == MAX_READS;
    if (number == code->inputs && number < MAX_READS)
        code->input[code->inputs++] = input;
    return bind(code, (Binding){BOUND_TO_INPUT, number % MAX_READS, 0});
}

Value code_operand(Expression *expression, const Source *source, int tag)
{
    Value value = expression_input(expression, source->dtype, source->swapped, tag);
    if (source->nominal == DTYPE_NONE)
        return value;
    value = expression_load(expression, value);
    value.dtype = source->nominal;
    value.is_difference = source->is_difference;
    return value;
}

static Value operand_value(Builder *self, int term)
{
    const Shapes *shapes = self->context->shapes;
    int number = shapes->formula->term[term].number;
    const Source *source = shapes->operand[number];
    IndexMap stored = source_storage_map(source);
    int tag = bind_input(self, (PassInput){.number = number}, &shapes->shape[term], &stored);
    const StateImport *state_import = self->context->state_import;
    if (state_import && source == state_import->sums)
        return expression_accumulator(&self->expression, state_import->sums_kind, source->dtype,
                                      tag);
    return code_operand(&self->expression, source, tag);
}

static bool is_plain_number(const Context *context, int reduction)
{
    return context->shapes->formula->reduction[reduction].is_plain;
}

static Value whole_constant(const Context *context, Expression *expression, int reduction)
{
    const Reduced *reduced = &context->reduced[reduction];
    Value value = reduced->value;
    value.node = program_constant(expression->program, reduced->kind, reduced->constant);
    if (value.has_estimate)
        value.estimate = program_constant(expression->program, KIND_f64, &reduced->estimate);
    return value;
}

Value code_whole_result(const Context *context, Expression *expression, int reduction)
{
    const ReductionState *state = &context->reduced[reduction].state;
    Value value = whole_constant(context, expression, reduction);
    bool is_sum = state->rule.reducer == REDUCER_SUM || state->rule.reducer == REDUCER_DOT;
    return is_sum && is_plain_number(context, reduction)
               ? value
               : reduction_round(expression, state, value);
}

static Value whole_value(Builder *self, int term, int reduction)
{
    const Context *context = self->context;
    if (term == context->root || !is_plain_number(context, reduction))
        return code_whole_result(context, &self->expression, reduction);
    Value value = whole_constant(context, &self->expression, reduction);
    /* The sum of a narrower unsigned type is far from 2^63, and may well be subtracted from. */
    if (value.dtype == DTYPE_UINT64 &&
        context->reduced[reduction].state.element.dtype != DTYPE_UINT64)
        value.dtype = DTYPE_INT64;
    return expression_weaken(&self->expression, value);
}

static Value reduction_value(Builder *self, int term)
{
    const Shapes *shapes = self->context->shapes;
    PassCode *code = self->code;
    int reduction = shapes->formula->term[term].number;
    if (reduction_is_whole(shapes, reduction))
        return whole_value(self, term, reduction);
    Program *program = self->expression.program;
    for (int i = 0; i < code->pass->groups; i++) {
        const Group *group = &code->pass->group[i];
        if (group->local && group->reductions >> reduction & 1 &&
            local_result_suits(shapes, reduction, self->frame)) {
            int output = code->group[i].output[reduction];
            Value value = code->group[i].value[reduction];
            value.node =
                program_input(program, code->program[code->group[i].finishing].output[output].word,
                              bind(code, (Binding){BOUND_TO_LOCAL, i, output}));
            return value;
        }
    }
    const Reduced *reduced = &self->context->reduced[reduction];
    PassInput input = {true, .number = reduction};
    Value value = reduced->value;
    value.node = program_input(program, reduced->kind,
                               bind_input(self, input, &shapes->shape[term], &reduced->frame));
    return value;
}

static Value spanning_value(Builder *self, int term)
{
    PassCode *code = self->code;
    const Group *group = code->pass->group;
    while (!group->spanning || group->spanning->term != term)
        group++;
    int number = (int)(group - code->pass->group);
    Value element = expression_input(&self->expression, code->group[number].kernel.output, false,
                                     bind(code, (Binding){BOUND_TO_LINES, number, 0}));
    return group->spanning->ops->finish(group->spanning, &self->expression, element);
}

/* Whether its arguments belong to the same program. */
static bool is_elementwise(const Term *term)
{
    return term->kind == TERM_OPERATION || term->kind == TERM_CAST;
}

static Value lower_term(Builder *self, int number)
{
    const Term *term = &self->context->shapes->formula->term[number];
    Value argument[MAX_ARGUMENTS] = {0};
    for (int i = 0; i < term->arguments && is_elementwise(term); i++)
        argument[i] = self->value[term->argument[i]];
    switch (term->kind) {
    case TERM_NUMBER:
        return expression_literal(&self->expression, term->literal);
    case TERM_OPERAND:
        return operand_value(self, number);
    case TERM_OPERATION:
        return expression_apply(&self->expression, term->op, argument);
    case TERM_CAST:
        return expression_cast(&self->expression, argument[0], term->dtype);
    case TERM_SPANNING:
        return spanning_value(self, number);
    default:
        return reduction_value(self, number);
    }
}

bool check_constants(const Expression *expression, Error *error)
{
    const Program *program = expression->program;
    return expression_check(expression, error) &&
           (!program->fault || expression->has_stand_ins ||
            fail_for_fault(&(Fault){.kind = program->fault, .program = program}, error));
}

/* Gives a value to each term that is `wanted`, and to those that they are made of. */
static bool lower(Builder *self, bool *wanted, Error *error)
{
    const Formula *formula = self->context->shapes->formula;
    for (int i = formula->terms - 1; i >= 0; i--)
        for (int k = 0;
             wanted[i] && is_elementwise(&formula->term[i]) && k < formula->term[i].arguments; k++)
            wanted[formula->term[i].argument[k]] = true;
    for (int i = 0; i < formula->terms; i++) {
        if (!wanted[i])
            continue;
        self->value[i] = lower_term(self, i);
        if (!check_constants(&self->expression, error))
            return script_point_at(formula->script, formula->term[i].column, error);
    }
    return true;
}

static Expression begin(const Context *context, Program *program)
{
    Expression expression = expression_begin(program, context->wanted, context->overflow);
    expression.has_stand_ins = context->rehearsal && context->shapes->formula->reductions > 0;
    return expression;
}

/* --overflow is about results, so it does not reach reductions that other terms go on from. */
static Expression begin_finishing(const Context *context, Program *program, const Group *group)
{
    Expression expression = begin(context, program);
    const Term *root =
        context->root == NO_TERM ? NULL : &context->shapes->formula->term[context->root];
    if (root && (context->is_intermediate ||
                 !(root->kind == TERM_REDUCTION && group->reductions == 1U << root->number)))
        program->overflow = OVERFLOW_ERROR;
    return expression;
}

static int64_t group_length(const Pass *pass, const Group *group, int64_t rows)
{
    Shape space = group->local ? group->shape : pass->space;
    space.dim[0] = has_unknown_length(&space) ? rows : space.dim[0];
    return shape_depth(&space, group->folded & ~index_map_unpaired(&group->frame));
}

static bool recall_folding(Builder *self, Error *error)
{
    const Context *context = self->context;
    const Pass *pass = self->code->pass;
    const Group *group = pass->group;
    int reduction = __builtin_ctz(group->reductions);
    self->expression = begin(context, &self->code->program[self->code->group[0].folding]);
    return states_recall(&self->expression, context->state_import->meaning[reduction],
                         context->shapes->formula->reduction[reduction].rule,
                         group_length(pass, group, LENGTH_UNKNOWN), group->whole,
                         &self->code->group[0].state[reduction]) ||
           fail(error, ERROR_DATA, "the parts hold states of an unknown kind");
}

static bool build_folding(Builder *self, int number, Error *error)
{
    const Formula *formula = self->context->shapes->formula;
    const Group *group = &self->code->pass->group[number];
    GroupCode *own = &self->code->group[number];
    self->frame = &group->frame;
    self->expression = begin(self->context, &self->code->program[own->folding]);
    bool wanted[MAX_TERMS] = {0};
    FOR_EACH_BIT (reduction, group->reductions) {
        const Term *term = &formula->term[formula->reduction[reduction].term];
        wanted[term->argument[0]] = wanted[term->argument[term->arguments - 1]] = true;
    }
    if (!lower(self, wanted, error))
        return false;
    int position_tag = bind(self->code, (Binding){BOUND_TO_POSITION, number, 0});
    FOR_EACH_BIT (reduction, group->reductions) {
        const Term *term = &formula->term[formula->reduction[reduction].term];
        Value argument[] = {self->value[term->argument[0]],
                            self->value[term->argument[term->arguments - 1]]};
        ReductionRule rule = formula->reduction[reduction].rule;
        rule.is_local = group->local;
        own->state[reduction] = reduction_fold(
            &self->expression, rule, argument,
            group_length(self->code->pass, group, LENGTH_UNKNOWN), group->whole, position_tag);
    }
    program_prune(self->expression.program);
    return check_constants(&self->expression, error);
}

static bool build_loading(Builder *self, int number, Error *error)
{
    const Formula *formula = self->context->shapes->formula;
    const Group *group = &self->code->pass->group[number];
    const Term *term = &formula->term[group->spanning->term];
    GroupCode *own = &self->code->group[number];
    self->frame = &group->frame;
    self->expression = begin(self->context, &self->code->program[own->folding]);
    bool wanted[MAX_TERMS] = {0};
    wanted[term->argument[0]] = true;
    if (!lower(self, wanted, error))
        return false;
    Value value = self->value[term->argument[0]];
    if (!group->spanning->ops->choose_kernel(group->spanning, value.dtype, self->context->wanted,
                                             &own->kernel, error))
        return script_point_at(formula->script, term->column, error);
    self->expression.output = own->kernel.input;
    expression_store(&self->expression, value);
    return check_constants(&self->expression, error);
}

static bool check_not_empty(const Context *context, int number, int64_t length, Error *error)
{
    const Formula *formula = context->shapes->formula;
    const Reduction *reduction = &formula->reduction[number];
    if (length != 0 || reduction->allows_empty || reduction->rule.reducer < REDUCER_MIN ||
        reduction->rule.reducer > REDUCER_ARGMAX)
        return true;
    error_set(error, ERROR_DATA, "there is no minimum or maximum of no elements");
    return script_point_at(formula->script, formula->term[reduction->term].column, error);
}

bool code_set_length(Context *context, PassCode *code, int group, int64_t rows, Error *error)
{
    const Group *own = &code->pass->group[group];
    GroupCode *built = &code->group[group];
    Expression expression = begin_finishing(context, &code->program[built->finishing], own);
    int64_t length = group_length(code->pass, own, rows);
    FOR_EACH_BIT (reduction, own->reductions) {
        const ReductionState *state = &built->state[reduction];
        if (!check_not_empty(context, reduction, length, error))
            return false;
        Value value = reduction_round(
            &expression, state,
            reduction_finish(&expression, state, &code->program[built->folding], NULL, length));
        built->value[reduction] = value;
        built->output[reduction] = expression_hold(&expression, value);
        if (!own->local)
            context->reduced[reduction] =
                (Reduced){*state, value, expression_kind(&expression, value),
                          .frame = result_frame(context->shapes, reduction, &own->frame)};
    }
    program_prune(expression.program);
    return expression_check(&expression, error);
}

bool code_finish_whole(Context *context, const PassCode *code, int group, const void *states,
                       int64_t rows, Error *error)
{
    const Group *own = &code->pass->group[group];
    const GroupCode *built = &code->group[group];
    Program *program = allocate(sizeof *program, error);
    bool done = program != NULL;
    int64_t length = group_length(code->pass, own, rows);
    FOR_EACH_BIT (reduction, own->reductions) {
        const ReductionState *state = &built->state[reduction];
        if (!done)
            break;
        Expression expression = begin_finishing(context, program, own);
        Value value = {.dtype = DTYPE_INT64, .node = expression_integer(&expression, 0).node};
        if (state->rule.reducer != REDUCER_TALLY)
            value = reduction_finish(&expression, state, &code->program[built->folding], states,
                                     length);
        if (!is_plain_number(context, reduction))
            value = reduction_round(&expression, state, value);
        Reduced *reduced = &context->reduced[reduction];
        *reduced = (Reduced){*state, value, expression_kind(&expression, value), .frame.rank = 0};
        memcpy(reduced->constant, program->node[value.node].constant, sizeof reduced->constant);
        reduced->estimate = f64_from_bits(program->node[value.estimate].constant[0]);
        /* Empty states decode to extremes, which could overflow what is computed from them. */
        if (context->rehearsal)
            memset(reduced->constant, 0, sizeof reduced->constant);
        done = check_not_empty(context, reduction, length, error) &&
               check_constants(&expression, error);
    }
    free(program);
    return done;
}

DType holding_dtype(Value value)
{
    if (value.stored || !strchr("iu", dtype_kind(value.dtype)))
        return value.stored ? value.dtype : DTYPE_NONE;
    if (value.bits <= 30)
        return value.bits <= 14 ? DTYPE_INT16 : DTYPE_INT32;
    bool is_large = value.dtype == DTYPE_UINT64 && value.bits > I64_BITS && !value.is_difference;
    return is_large ? DTYPE_UINT64 : DTYPE_INT64;
}

DType store_exactly(Expression *expression, Value value)
{
    /* A program has one rule, so its casts keep --overflow only if the store cannot overflow. */
    bool is_as_stored = value.stored && value.dtype == expression->output;
    if (strchr("iu", dtype_kind(value.dtype)) && value.bits > I64_BITS && !is_as_stored)
        expression->program->overflow = OVERFLOW_ERROR;
    return expression_store(expression, value);
}

static void store_intermediate(Builder *self, Value value)
{
    PassCode *code = self->code;
    /* The type is fixed before a plain number is known, so it must not depend on its size. */
    Value widest = value;
    for (int i = 0; i < self->context->shapes->formula->reductions; i++)
        widest.bits = is_plain_number(self->context, i) ? 64 : widest.bits;
    self->expression.output = holding_dtype(widest);
    code->dtype[0] = store_exactly(&self->expression, value);
    code->nominal =
        self->expression.output && code->dtype[0] != value.dtype ? value.dtype : DTYPE_NONE;
}

static bool build_storing(Builder *self, int result, int program, Error *error)
{
    PassCode *code = self->code;
    const Context *context = self->context;
    int store = code->stores++;
    int term = goal_root(context->goal, result);
    const Term *root = &context->shapes->formula->term[term];
    self->frame = &code->pass->root_frame;
    self->expression = begin(context, &code->program[program]);
    bool wanted[MAX_TERMS] = {0};
    wanted[term] = true;
    if (!lower(self, wanted, error))
        return false;
    if (root->kind == TERM_CAST && self->expression.output == DTYPE_NONE)
        self->expression.output = root->dtype;
    if (context->is_intermediate) {
        store_intermediate(self, self->value[term]);
    } else {
        self->expression.fill = context->fill ? &context->fill[result] : NULL;
        code->dtype[store] = expression_store(&self->expression, self->value[term]);
    }
    return check_constants(&self->expression, error);
}

static bool build_programs(Builder *self, Error *error)
{
    PassCode *code = self->code;
    const Pass *pass = code->pass;
    int next_launch = 0;
    int next_other = code->launches;
    for (int i = 0; i < pass->groups; i++) {
        const Group *group = &pass->group[i];
        code->group[i].folding = next_launch++;
        if (group->spanning) {
            if (!build_loading(self, i, error))
                return false;
            continue;
        }
        if (!group->whole)
            code->group[i].finishing = group->local ? next_launch++ : next_other++;
        if (!(group->imported ? recall_folding(self, error) : build_folding(self, i, error)) ||
            (!group->whole && !code_set_length(self->context, code, i, LENGTH_UNKNOWN, error)))
            return false;
    }
    FOR_EACH_BIT (result, pass->results)
        if (!build_storing(self, result, next_launch++, error))
            return false;
    return true;
}

PassCode *code_build(Context *context, const Pass *pass, Error *error)
{
    int launches = __builtin_popcount(pass->results);
    int programs = launches;
    for (int i = 0; i < pass->groups; i++) {
        const Group *group = &pass->group[i];
        bool finishes = !group->whole && !group->spanning;
        launches += 1 + (finishes && group->local);
        programs += 1 + finishes;
    }
    PassCode *code = allocate(sizeof *code + (size_t)programs * sizeof(Program), error);
    Builder *builder = code ? allocate(sizeof *builder, error) : NULL;
    if (builder) {
        code->pass = pass;
        code->launches = launches;
        builder->context = context;
        builder->code = code;
    }
    bool built = builder && build_programs(builder, error);
    free(builder);
    if (built)
        return code;
    free(code);
    return NULL;
}
