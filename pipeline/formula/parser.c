#include "core/sizes.h"
#include "core/spelling.h"
#include "pipeline/formula/literals.h"
#include "pipeline/formula/reader.h"

#include <assert.h>
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

enum { MAX_DEPTH = 200, LONGEST_NAME = 255, MOST_PER_LEVEL = 6 };

/* Python's binary operators, the loosest first. Powers bind tighter than signs, so they are apart.
 */
static const char *const LEVELS[][MOST_PER_LEVEL] = {
    {"<", "<=", ">", ">=", "==", "!="},
    {"|"},
    {"^"},
    {"&"},
    {"<<", ">>"},
    {"+", "-"},
    {"*", "/", "//", "%"},
};

static const struct {
    const char *name;
    double value;
} CONSTANTS[] = {{"pi", M_PI}, {"e", M_E}, {"nan", (double)NAN}, {"inf", HUGE_VAL}};

int formula_name_length(const char *text)
{
    int length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return isdigit((unsigned char)text[0]) ? 0 : length;
}

static int token_length(const char *text)
{
    static const char *const PAIRS[] = {"**", "//", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"};
    for (int i = 0; i < COUNT_OF(PAIRS); i++)
        if (strncmp(text, PAIRS[i], 2) == 0)
            return 2;
    int length = (int)max64(formula_name_length(text), *text != '\0');
    while ((text[length] & 0xc0) == 0x80)
        length++;
    return length;
}

int reader_fail(Reader *reader, int column, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reader->error->message, sizeof reader->error->message, format, arguments);
    va_end(arguments);
    reader->error->kind = ERROR_USAGE;
    formula_point_at(reader->formula, column, reader->error);
    return NO_TERM;
}

static bool comes_next(const Reader *reader, const char *token)
{
    const char *next = reader->text + reader->at;
    return token_length(next) == (int)strlen(token) && strncmp(next, token, strlen(token)) == 0;
}

int reader_fail_expecting(Reader *reader, const char *expected)
{
    static const char *const HINTS[][2] = {
        {"and", "write (a) & (b)"},
        {"&&", "write (a) & (b)"},
        {"or", "write (a) | (b)"},
        {"||", "write (a) | (b)"},
        {"not", "write ~(a)"},
        {"!", "write ~(a)"},
        {"if", "write where(condition, a, b)"},
        {"?", "write where(condition, a, b)"},
        {"=", "to compare, write ==; name the result with -o"},
        {"[", "slice an array where it is named, as in x='x.npy[1:]', or use keepdims=True"},
        {".", "write a method as a function, as in mean(x)"},
        {"@", "for a matrix product, use 'gpuproc gemm'"},
        {",", "a decimal point is a dot"},
    };
    const char *next = reader->text + reader->at;
    if (!*next)
        return reader_fail(reader, reader->at, "it ends where %s should follow", expected);
    const char *hint = NULL;
    for (int i = 0; i < COUNT_OF(HINTS); i++)
        hint = comes_next(reader, HINTS[i][0]) ? HINTS[i][1] : hint;
    return reader_fail(reader, reader->at, "expected %s, not '%.*s'%s%s", expected,
                       token_length(next), next, hint ? "; " : "", hint ? hint : "");
}

void reader_advance(Reader *reader, int length)
{
    reader->at += length;
    while (isspace((unsigned char)reader->text[reader->at]))
        reader->at++;
}

bool reader_take(Reader *reader, const char *token)
{
    bool found = comes_next(reader, token);
    if (found)
        reader_advance(reader, (int)strlen(token));
    return found;
}

int reader_add(Reader *reader, Term term)
{
    int number = formula_add(reader->formula, term);
    return number != NO_TERM
               ? number
               : reader_fail(reader, term.column, "a formula has at most %d terms", MAX_TERMS);
}

int reader_apply(Reader *reader, const char *name, const int *argument, int count, int column)
{
    Term term = {TERM_OPERATION, count, .op = operator_named(name, count), .column = column};
    const Literal *literal[MAX_ARGUMENTS] = {0};
    bool all_numbers = true;
    for (int i = 0; i < count; i++) {
        if (argument[i] == NO_TERM)
            return NO_TERM;
        term.argument[i] = argument[i];
        all_numbers &= reader->formula->term[argument[i]].kind == TERM_NUMBER;
        literal[i] = &reader->formula->term[argument[i]].literal;
    }
    Term folded = {TERM_NUMBER, .column = column};
    bool folds = all_numbers && literal_apply(name, literal[0], literal[1], &folded.literal);
    return reader_add(reader, folds ? folded : term);
}

static int fail_unknown_name(Reader *reader, const char *name, int column)
{
    if (is_function_name(name))
        return reader_fail(reader, column,
                           "%s is a function; write %s(x), or name an array %s=FILE", name, name,
                           name);
    const Formula *formula = reader->formula;
    char known[MAX_NAMES][LONGEST_NAME + 1];
    Spelling spelling = {.word = name};
    for (int i = 0; i < formula->names; i++) {
        snprintf(known[i], sizeof known[i], "%.*s", formula->name[i].length, formula->name[i].name);
        spelling_offer(&spelling, known[i]);
    }
    for (int i = 0; i < COUNT_OF(CONSTANTS); i++)
        spelling_offer(&spelling, CONSTANTS[i].name);
    if (spelling.nearest)
        return reader_fail(reader, column, "unknown name '%s'; did you mean %s?", name,
                           spelling.nearest);
    return reader_fail(reader, column, "unknown name '%s'; give it as %s=FILE", name, name);
}

static int read_name(Reader *reader)
{
    const char *start = reader->text + reader->at;
    int prefix = strncmp(start, "np.", 3) == 0 ? 3 : strncmp(start, "numpy.", 6) == 0 ? 6 : 0;
    bool qualified = prefix > 0 && formula_name_length(start + prefix) > 0;
    int column = reader->at + (qualified ? prefix : 0);
    int length = formula_name_length(reader->text + column);
    char name[LONGEST_NAME + 1];
    snprintf(name, sizeof name, "%.*s", length, reader->text + column);
    if (strcmp(name, "not") == 0)
        return reader_fail_expecting(reader, "a value");
    reader_advance(reader, column + length - reader->at);
    if (reader_take(reader, "("))
        return reader_call(reader, name, column);
    int term = qualified ? NO_TERM : formula_find(reader->formula, start, length);
    if (term != NO_TERM)
        return term;
    for (int i = 0; i < COUNT_OF(CONSTANTS); i++)
        if (strcmp(name, CONSTANTS[i].name) == 0)
            return reader_add(reader, (Term){TERM_NUMBER, .column = column,
                                             .literal = {true, .real = CONSTANTS[i].value}});
    if (strcmp(name, "True") != 0 && strcmp(name, "False") != 0)
        return fail_unknown_name(reader, name, column);
    Literal truth = literal_from_number(number_from_int(name[0] == 'T'));
    term = reader_add(reader, (Term){TERM_NUMBER, .literal = truth, .column = column});
    return term == NO_TERM
               ? term
               : reader_add(reader,
                            (Term){TERM_CAST, 1, {term}, .dtype = DTYPE_BOOL, .column = column});
}

static int read_atom(Reader *reader)
{
    const char *next = reader->text + reader->at;
    if (isdigit((unsigned char)next[next[0] == '.'])) {
        Term term = {TERM_NUMBER, .column = reader->at};
        int length = literal_read(next, &term.literal, reader->error);
        reader_advance(reader, length);
        if (length == 0)
            formula_point_at(reader->formula, term.column, reader->error);
        return length ? reader_add(reader, term) : NO_TERM;
    }
    if (formula_name_length(next) > 0)
        return read_name(reader);
    if (!reader_take(reader, "("))
        return reader_fail_expecting(reader, "a value");
    int term = reader_expression(reader);
    return term == NO_TERM || reader_take(reader, ")") ? term
                                                       : reader_fail_expecting(reader, "')'");
}

/* A power, with any signs before it. */
static int read_factor(Reader *reader)
{
    static const char *const SIGNS[] = {"-", "+", "~"};
    if (++reader->depth > MAX_DEPTH)
        return reader_fail(reader, reader->at, "a formula nests at most %d deep", MAX_DEPTH);
    int column = reader->at;
    const char *sign = NULL;
    for (int i = 0; i < COUNT_OF(SIGNS) && !sign; i++)
        sign = reader_take(reader, SIGNS[i]) ? SIGNS[i] : NULL;
    int term = sign ? reader_apply(reader, sign, (int[]){read_factor(reader)}, 1, column)
                    : read_atom(reader);
    column = reader->at;
    if (!sign && term != NO_TERM && reader_take(reader, "**"))
        term = reader_apply(reader, "**", (int[]){term, read_factor(reader)}, 2, column);
    reader->depth--;
    return term;
}

static const char *take_operator(Reader *reader, int level)
{
    for (int i = 0; i < MOST_PER_LEVEL && LEVELS[level][i]; i++)
        if (reader_take(reader, LEVELS[level][i]))
            return LEVELS[level][i];
    return NULL;
}

static int read_level(Reader *reader, int level)
{
    if (level == COUNT_OF(LEVELS))
        return read_factor(reader);
    int term = read_level(reader, level + 1);
    for (int count = 0; term != NO_TERM; count++) {
        int column = reader->at;
        const char *name = take_operator(reader, level);
        if (!name)
            break;
        /* `a > 0 & a < 5` would otherwise quietly mean `a > (0 & a) < 5`. */
        if (level == 0 && count > 0)
            return reader_fail(reader, column,
                               "comparisons do not chain; write (a < b) & (b < c), with the "
                               "parentheses");
        term = reader_apply(reader, name, (int[]){term, read_level(reader, level + 1)}, 2, column);
    }
    return term;
}

int reader_expression(Reader *reader)
{
    return read_level(reader, 0);
}

int formula_parse(Formula *formula, const char *text, Error *error)
{
    Reader reader = {formula, text, .error = error};
    reader_advance(&reader, 0);
    int term = reader_expression(&reader);
    return term == NO_TERM || !text[reader.at] ? term
                                               : reader_fail_expecting(&reader, "an operator");
}

int formula_define(Formula *formula, const char *name, const char *text)
{
    Error error;
    int term = formula_parse(formula, text, &error);
    assert(term != NO_TERM);
    if (name)
        formula_name(formula, name, (int)strlen(name), term);
    return term;
}
