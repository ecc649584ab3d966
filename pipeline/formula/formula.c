#include "pipeline/formula/formula.h"

#include "core/sizes.h"

#include <assert.h>
#include <stdio.h>

enum { CONTEXT_COLUMNS = 28 };

static bool same_term(const Term *a, const Term *b)
{
    return a->kind == b->kind && a->number == b->number && a->op == b->op && a->dtype == b->dtype &&
           a->arguments == b->arguments &&
           memcmp(a->argument, b->argument, sizeof a->argument) == 0 &&
           a->literal.is_float == b->literal.is_float &&
           bits_of_f64(a->literal.real) == bits_of_f64(b->literal.real) &&
           a->literal.is_complex == b->literal.is_complex &&
           bits_of_f64(a->literal.imaginary) == bits_of_f64(b->literal.imaginary) &&
           (a->literal.is_float ||
            memcmp(&a->literal.integer, &b->literal.integer, sizeof(Wide)) == 0);
}

int formula_add(Formula *formula, Term term)
{
    for (int i = 0; i < formula->terms; i++)
        if (same_term(&formula->term[i], &term))
            return i;
    if (formula->terms == MAX_TERMS)
        return NO_TERM;
    formula->term[formula->terms] = term;
    return formula->terms++;
}

static bool same_axis(const AxisChoice *a, const AxisChoice *b)
{
    return a->number == b->number && a->length == b->length &&
           (a->length == 0 || memcmp(a->name, b->name, (size_t)a->length) == 0);
}

static bool same_reduction(const Reduction *a, const Reduction *b)
{
    bool same = a->rule.reducer == b->rule.reducer && a->rule.skips_nan == b->rule.skips_nan &&
                a->rule.ddof == b->rule.ddof && a->rule.bins == b->rule.bins &&
                a->keepdims == b->keepdims && a->axes == b->axes;
    for (int i = 0; same && i < a->axes; i++)
        same = same_axis(&a->axis[i], &b->axis[i]);
    return same;
}

int formula_add_reduction(Formula *formula, Term term, Reduction reduction)
{
    for (term.number = 0; term.number < formula->reductions; term.number++) {
        const Reduction *other = &formula->reduction[term.number];
        if (same_reduction(other, &reduction) && same_term(&formula->term[other->term], &term))
            return other->term;
    }
    reduction.term = term.number < MAX_REDUCTIONS ? formula_add(formula, term) : NO_TERM;
    if (reduction.term != NO_TERM)
        formula->reduction[formula->reductions++] = reduction;
    return reduction.term;
}

void formula_name(Formula *formula, const char *name, int length, int term)
{
    assert(formula->names < MAX_NAMES);
    formula->name[formula->names++] = (Name){name, length, term};
}

void formula_name_number(Formula *formula, const char *name, Number number)
{
    formula_name(formula, name, (int)strlen(name),
                 formula_add(formula, (Term){TERM_NUMBER, .literal = literal_from_number(number)}));
}

int formula_find(const Formula *formula, const char *name, int length)
{
    for (const Name *known = formula->name; known < formula->name + formula->names; known++)
        if (known->length == length && memcmp(known->name, name, (size_t)length) == 0)
            return known->term;
    return NO_TERM;
}

bool formula_point_at(const Formula *formula, int column, Error *error)
{
    /* The lines of an error's log are indented by this much more than its message. */
    enum { LOG_INDENT = 2 };
    if (!formula->text)
        return false;
    int length = (int)strlen(formula->text);
    int first = (int)clamp64(column - CONTEXT_COLUMNS, 0, length - 2 * CONTEXT_COLUMNS);
    char excerpt[2 * CONTEXT_COLUMNS + 1];
    snprintf(excerpt, sizeof excerpt, "%s", formula->text + first);
    /* Each byte must take one column. */
    for (unsigned char *byte = (unsigned char *)excerpt; *byte; byte++)
        *byte = *byte > '~' ? '?' : *byte < ' ' ? ' ' : *byte;
    const char *lead = first > 0 ? "cannot evaluate ..." : "cannot evaluate ";
    snprintf(error->log, sizeof error->log, "%*s^ %.3900s",
             (int)strlen(lead) - LOG_INDENT + column - first, "", error->message);
    for (char *line_end; (line_end = strchr(error->log, '\n'));)
        *line_end = ' ';
    return fail(error, error->kind, "%s%s%s", lead, excerpt,
                first + 2 * CONTEXT_COLUMNS < length ? "..." : "");
}
