#include "pipeline/pass/edge.h"

#include "pipeline/pass/code.h"
#include "pipeline/plan/tile_view.h"

#include <stdlib.h>

typedef struct {
    const Edge *edge;
    Expression *expression;
    const Value *produced;
    Value value[MAX_TERMS];
} Lowering;

static Value lower_term(const Lowering *self, const Term *term)
{
    Value argument[MAX_ARGUMENTS] = {0};
    for (int i = 0; i < term->arguments; i++)
        argument[i] = self->value[term->argument[i]];
    int source = term->number - (self->produced != NULL);
    switch (term->kind) {
    case TERM_NUMBER:
        return expression_literal(self->expression, term->literal);
    case TERM_OPERATION:
        return expression_apply(self->expression, term->op, argument);
    case TERM_CAST:
        return expression_cast(self->expression, argument[0], term->dtype);
    default:
        return self->produced && term->number == 0
                   ? *self->produced
                   : code_operand(self->expression, self->edge->source[source], source);
    }
}

bool edge_lower(const Edge *edge, Expression *expression, const Value *produced, Value *value,
                Error *error)
{
    const Formula *formula = edge->formula;
    Lowering self = {edge, expression, .produced = produced};
    for (int i = 0; i < formula->terms; i++) {
        *value = self.value[i] = lower_term(&self, &formula->term[i]);
        if (!check_constants(expression, error))
            return script_point_at(formula->script, formula->term[i].column, error);
    }
    return true;
}

bool edge_load(const Edge *side, Expression *expression, DType dtype, Error *error)
{
    Value value = {0};
    if (!edge_lower(side, expression, NULL, &value, error))
        return false;
    expression->output = dtype;
    store_exactly(expression, value);
    expression->program->subject = "a value";
    return check_constants(expression, error);
}

bool edge_store(const Edge *store, Expression *expression, Value produced, bool is_intermediate,
                DType *stored, DType *nominal, Error *error)
{
    Value value = {0};
    if (!edge_lower(store, expression, &produced, &value, error))
        return false;
    const Term *root = &store->formula->term[store->formula->terms - 1];
    if (is_intermediate)
        expression->output = holding_dtype(value);
    else if (root->kind == TERM_CAST && expression->output == DTYPE_NONE)
        expression->output = root->dtype;
    *stored =
        is_intermediate ? store_exactly(expression, value) : expression_store(expression, value);
    bool is_held = is_intermediate && expression->output && *stored != value.dtype;
    *nominal = is_held ? value.dtype : DTYPE_NONE;
    return check_constants(expression, error);
}

bool edge_side_type(const Edge *side, DType wanted, uint32_t overflow, SideType *type, Error *error)
{
    Program *program = allocate(sizeof *program, error);
    if (!program)
        return false;
    Expression expression = expression_begin(program, wanted, overflow);
    Value value = {0};
    bool done = edge_lower(side, &expression, NULL, &value, error);
    free(program);
    DType held = holding_dtype(value);
    *type = (SideType){value.dtype, held == DTYPE_NONE ? value.dtype : held,
                       ldexp(1, value.dtype == DTYPE_BOOL ? 1 : value.bits)};
    return done;
}

bool edge_spool(const Edge *edge, Error *error)
{
    for (int i = 0; i < edge->sources; i++)
        if (!source_spool(edge->source[i], error))
            return false;
    return true;
}

Shape edge_side_shape(const Edge *side)
{
    Shape shape = {0};
    for (int i = 0; i < side->sources; i++) {
        Shape own = source_shape(side->source[i]);
        shape_broadcast(&shape, &own);
    }
    return shape;
}

bool edges_are_equal(const Edge *a, const Edge *b)
{
    bool equal = a->formula == b->formula;
    for (int i = 0; equal && i < a->sources; i++)
        equal = a->source[i] == b->source[i];
    return equal;
}

void edge_add_reads(const Edge *edge, const Plan *plan, Tile *tile, const Box *box, View *source)
{
    for (int i = 0; i < edge->sources; i++) {
        const Source *own = edge->source[i];
        int number = 0;
        while (plan->source[number] != own)
            number++;
        IndexMap map = index_map_broadcast(&own->shape, own->reversed, box->size.rank);
        Box stored = index_map_box(&map, box);
        source[i] = tile_view(&map, box, BUFFER_INPUT, tile_add_read(tile, plan, number, &stored));
    }
}

void edge_add_launch(const Plan *plan, Tile *tile, int program, const Shape *size,
                     const View *source, const View *produced, const View *output)
{
    const Program *own = &plan->work.program[program];
    ProgramLaunch *launch = step_add_program(&tile->step, program);
    launch->size = *size;
    launch->output = *output;
    for (int i = 0; i < own->inputs; i++) {
        int tag = own->input[i].tag;
        launch->input[i] = produced && tag == TAG_PRODUCED ? *produced : source[tag];
    }
    launch_simplify(launch, own->inputs);
}
