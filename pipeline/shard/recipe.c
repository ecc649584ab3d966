#include "pipeline/shard/recipe.h"

#include "kernels/stored_states.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

static void add_operation(Text *out, const Term *term)
{
    const char *name = term->kind == TERM_CAST ? dtype_name(term->dtype) : term->op->name;
    bool is_symbol = !isalpha((unsigned char)name[0]) && name[0] != '_';
    if (is_symbol && term->arguments == 2) {
        text_printf(out, "t%d %s t%d", term->argument[0], name, term->argument[1]);
        return;
    }
    text_printf(out, "%s(", name);
    for (int i = 0; i < term->arguments; i++)
        text_printf(out, "%st%d", i ? ", " : "", term->argument[i]);
    text_add(out, ")");
}

static void add_reduction(Text *out, const Term *term, const Reduction *reduction)
{
    const ReductionRule *rule = &reduction->rule;
    text_printf(out, "%s%s(t%d",
                rule->reducer == REDUCER_DOT ? "_"
                : rule->skips_nan            ? "nan"
                                             : "",
                stored_reducer_name(rule->reducer), term->argument[0]);
    if (term->arguments == 2)
        text_printf(out, ", t%d", term->argument[1]);
    if (!reduction->is_plain) {
        text_add(out, ", axis=(");
        FOR_EACH_BIT (axis, reduction->folded)
            text_printf(out, "%d,", axis);
        text_printf(out, "), keepdims=%d", reduction->keepdims);
    }
    if (rule->ddof != 0)
        text_printf(out, ", ddof=%.16e", rule->ddof);
    text_add(out, ")");
}

static void add_spanning(Text *out, const Term *term, const Spanning *spanning)
{
    char argument[16];
    snprintf(argument, sizeof argument, "t%d", term->argument[0]);
    spanning->ops->write(spanning, argument, out);
}

/* A name among the recipe's own can stand only for an integer of 64 bits. */
static bool is_long_integer(const Term *term)
{
    return term->kind == TERM_NUMBER && !term->literal.is_float &&
           !wide_is_exact(term->literal.integer);
}

bool recipe_write(Share *share, const FormulaJob *job, uint32_t stored, Text *text, Error *error)
{
    const Formula *formula = job->formula;
    for (int i = 0; i < formula->terms; i++) {
        const Term *term = &formula->term[i];
        char name[16];
        snprintf(name, sizeof name, "t%d", i);
        if (term->kind == TERM_OPERAND) {
            share_name_operand(share, name, term->number, stored >> term->number & 1);
            continue;
        }
        if (term->kind == TERM_NUMBER && !is_long_integer(term)) {
            share_name_number(share, name, term->literal);
            continue;
        }
        text_printf(text, "%s = ", name);
        if (term->kind == TERM_NUMBER)
            text_printf(text, "%" PRId64 " * 2**64 + %" PRIu64, (int64_t)term->literal.integer.high,
                        (uint64_t)term->literal.integer.low);
        else if (term->kind == TERM_REDUCTION)
            add_reduction(text, term, &formula->reduction[term->number]);
        else if (term->kind == TERM_SPANNING)
            add_spanning(text, term, &formula->spanning[term->number]);
        else
            add_operation(text, term);
        text_add(text, "; ");
    }
    text_printf(text, "t%d", job->root);
    return (!text->failed || fail_no_memory(error)) &&
           share_set_recipe(share, text->data, job->dtype, job->overflow, error);
}
