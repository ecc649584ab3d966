#include "pipeline/shard/recipe.h"

#include "kernels/stored_states.h"
#include "pipeline/pass/shapes.h"
#include "pipeline/shard/best.h"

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
        text_printf(out, ", %st%d", rule->is_weighted ? "weights=" : "", term->argument[1]);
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

static void name_number(Text *names, const char *name, Literal number)
{
    text_printf(names, "%s=", name);
    if (number.is_complex)
        text_printf(names, "%.16e%+.16ej ", number.real, number.imaginary);
    else if (number.is_float)
        text_printf(names, "%.16e ", number.real);
    else
        text_printf(names, "%s%" PRIu64 " ", number.integer.high < 0 ? "-" : "",
                    wide_magnitude(number.integer));
}

/* A field of top_k's gets a name of its own, of which `text` makes the operand. */
static void name_operand(Text *names, Text *text, const char *name, const Remainder *remainder,
                         int number)
{
    const Source *source = remainder->operand[number];
    char letter = remainder->stored >> number & 1 ? '@' : '?';
    char whole[24];
    if (remainder->best >> number & 1) {
        snprintf(whole, sizeof whole, "all_%s", name);
        text_printf(text, "%s = ", name);
        letter = FIELD_LETTERS[best_spell_view(source, whole, text)];
        text_add(text, "; ");
        name = whole;
    }
    text_printf(names, "%s=", name);
    if (!source)
        text_add(names, remainder->produced);
    else
        text_printf(names, "%c%d", letter, number);
    if (source && source->nominal != DTYPE_NONE)
        text_printf(names, ":%s", dtype_name(source->nominal));
    text_add(names, " ");
}

void recipe_name_array(PartArray *array, int operand)
{
    snprintf(array->name, sizeof array->name, "operand_%d", operand);
}

bool recipe_write(const Remainder *remainder, Text *text, Text *names, Recipe *recipe, Error *error)
{
    const Formula *formula = remainder->formula;
    for (int i = 0; i < formula->terms; i++) {
        const Term *term = &formula->term[i];
        char name[16];
        snprintf(name, sizeof name, "t%d", i);
        if (term->kind == TERM_OPERAND) {
            name_operand(names, text, name, remainder, term->number);
            continue;
        }
        if (term->kind == TERM_NUMBER && !is_long_integer(term)) {
            name_number(names, name, term->literal);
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
    text_printf(text, "t%d", remainder->root);
    *recipe = (Recipe){text_string(text), text_string(names),
                       remainder->dtype == DTYPE_NONE ? "" : dtype_name(remainder->dtype),
                       OVERFLOW_NAMES[remainder->overflow]};
    return !(text->failed || names->failed) || fail_no_memory(error);
}
