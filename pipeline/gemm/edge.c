#include "pipeline/gemm/edge.h"

#include "pipeline/pass/code.h"

#include <stdlib.h>

typedef struct {
    const GemmEdge *edge;
    Expression *expression;
    const Value *sums;
    Value value[MAX_TERMS];
} Lowering;

static Value lower_term(const Lowering *self, const Term *term)
{
    Value argument[MAX_ARGUMENTS] = {0};
    for (int i = 0; i < term->arguments; i++)
        argument[i] = self->value[term->argument[i]];
    int source = term->number - (self->sums != NULL);
    switch (term->kind) {
    case TERM_NUMBER:
        return expression_literal(self->expression, term->literal);
    case TERM_OPERATION:
        return expression_apply(self->expression, term->op, argument);
    case TERM_CAST:
        return expression_cast(self->expression, argument[0], term->dtype);
    default:
        return self->sums && term->number == 0
                   ? *self->sums
                   : code_operand(self->expression, self->edge->source[source], source);
    }
}

bool edge_lower(const GemmEdge *edge, Expression *expression, const Value *sums, Value *value,
                Error *error)
{
    const Formula *formula = edge->formula;
    Lowering self = {edge, expression, .sums = sums};
    for (int i = 0; i < formula->terms; i++) {
        *value = self.value[i] = lower_term(&self, &formula->term[i]);
        if (!check_constants(expression, error))
            return script_point_at(formula->script, formula->term[i].column, error);
    }
    return true;
}

bool edge_side_type(const GemmEdge *side, DType wanted, uint32_t overflow, SideType *type,
                    Error *error)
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

Shape edge_side_shape(const GemmEdge *side)
{
    Shape shape = {0};
    for (int i = 0; i < side->sources; i++) {
        Shape own = source_shape(side->source[i]);
        shape_broadcast(&shape, &own);
    }
    return shape;
}

bool edges_are_equal(const GemmEdge *a, const GemmEdge *b)
{
    bool equal = a->formula == b->formula;
    for (int i = 0; equal && i < a->sources; i++)
        equal = a->source[i] == b->source[i];
    return equal;
}
