#include "pipeline/pass/logicals.h"

#include <string.h>

static bool is_logical_operand(const Shapes *shapes, const Term *term)
{
    const Metadata *metadata =
        term->kind == TERM_OPERAND ? shapes->operand[term->number]->metadata : NULL;
    return metadata && metadata->is_logical;
}

static bool keeps_logicals(const Operator *op)
{
    static const char *const NAMES[] = {"~", "&", "|", "^", "minimum", "maximum", "where", NULL};
    const char *const *name = NAMES;
    while (*name && strcmp(*name, op->name) != 0)
        name++;
    return *name != NULL;
}

bool term_is_logical(const Shapes *shapes, int term, const Value *value, const bool *is_logical)
{
    const Formula *formula = shapes->formula;
    const Term *own = &formula->term[term];
    if (value[term].dtype != DTYPE_UINT8)
        return false;
    if (own->kind == TERM_REDUCTION) {
        Reducer reducer = formula->reduction[own->number].rule.reducer;
        return (reducer == REDUCER_MIN || reducer == REDUCER_MAX) &&
               is_logical_operand(shapes, &formula->term[own->argument[0]]);
    }
    if (own->kind != TERM_OPERATION)
        return is_logical_operand(shapes, own);
    bool all = keeps_logicals(own->op);
    /* The first of three arguments is where's condition. */
    for (int i = own->arguments == 3; i < own->arguments; i++)
        all &= is_logical[own->argument[i]] || value[own->argument[i]].dtype == DTYPE_BOOL;
    return all;
}
