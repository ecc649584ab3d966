/* Reads the calls of functions, casts and reductions. */
#include "core/sizes.h"
#include "core/spelling.h"
#include "pipeline/formula/reader.h"

typedef struct {
    const char *name;
    Reducer reducer;
    bool skips_nan;
} ReducerName;

static const ReducerName REDUCERS[] = {
    {"sum", REDUCER_SUM, false},
    {"nansum", REDUCER_SUM, true},
    {"mean", REDUCER_MEAN, false},
    {"nanmean", REDUCER_MEAN, true},
    {"var", REDUCER_VAR, false},
    {"nanvar", REDUCER_VAR, true},
    {"std", REDUCER_STD, false},
    {"nanstd", REDUCER_STD, true},
    {"min", REDUCER_MIN, false},
    {"nanmin", REDUCER_MIN, true},
    {"max", REDUCER_MAX, false},
    {"nanmax", REDUCER_MAX, true},
    {"argmin", REDUCER_ARGMIN, false},
    {"nanargmin", REDUCER_ARGMIN, true},
    {"argmax", REDUCER_ARGMAX, false},
    {"nanargmax", REDUCER_ARGMAX, true},
    {"any", REDUCER_ANY, false},
    {"all", REDUCER_ALL, false},
    {"count_nonzero", REDUCER_COUNT_NONZERO, false},
    {"_dot", REDUCER_DOT, false},
    {"_tally", REDUCER_TALLY, false},
};

/* NumPy's other names for the same functions. */
static const char *const ALIASES[][2] = {
    {"asin", "arcsin"},    {"acos", "arccos"},   {"atan", "arctan"},   {"atan2", "arctan2"},
    {"asinh", "arcsinh"},  {"acosh", "arccosh"}, {"atanh", "arctanh"}, {"absolute", "abs"},
    {"conjugate", "conj"}, {"power", "**"},      {"pow", "**"},
};

static const ReducerName *reducer_named(const char *name)
{
    for (int i = 0; i < COUNT_OF(REDUCERS); i++)
        if (strcmp(name, REDUCERS[i].name) == 0)
            return &REDUCERS[i];
    return NULL;
}

/* The fewest arguments that the function takes, or 0 if there is none of that name. */
static int arguments_of(const char *name)
{
    for (int count = 1; count <= MAX_ARGUMENTS; count++)
        if (operator_named(name, count))
            return count;
    return strcmp(name, "clip") == 0 ? 3 : 0;
}

bool is_function_name(const char *name)
{
    return reducer_named(name) || arguments_of(name) > 0;
}

static bool read_constant(Reader *reader, const char *what, bool whole, double *value)
{
    int column = reader->at;
    int number = reader_expression(reader);
    if (number == NO_TERM)
        return false;
    const Term *term = &reader->formula->term[number];
    if (term->kind == TERM_CAST && term->dtype == DTYPE_BOOL)
        term = &reader->formula->term[term->argument[0]];
    *value = term->literal.real;
    if (term->kind == TERM_NUMBER && fabs(*value) < 1e9 && !term->literal.is_complex &&
        !(whole && term->literal.is_float))
        return true;
    reader_fail(reader, column, "expected %s", what);
    return false;
}

static bool read_axis(Reader *reader, AxisChoice *axis)
{
    const char *text = reader->text + reader->at;
    int bare = formula_name_length(text);
    if (bare > 0 && formula_find(reader->formula, text, bare) == NO_TERM)
        return reader_fail(reader, reader->at, "put a dimension's name in quotes: axis=\"%.*s\"",
                           bare, text) != NO_TERM;
    if (*text != '"' && *text != '\'') {
        double number = 0;
        bool read =
            read_constant(reader, "an axis such as 0, -1, \"time\" or (0, 2)", true, &number);
        axis->number = read ? (int)number : 0;
        return read;
    }
    const char *end = strchr(text + 1, *text);
    if (!end || end == text + 1)
        return reader_fail(reader, reader->at, "expected a name and its closing quote") != NO_TERM;
    *axis = (AxisChoice){text + 1, (int)(end - text) - 1, 0};
    reader_advance(reader, axis->length + 2);
    return true;
}

static bool read_axes(Reader *reader, Reduction *reduction)
{
    reduction->axes = reader_take(reader, "None") ? ALL_AXES : 0;
    if (reduction->axes == ALL_AXES)
        return true;
    const char *close = reader_take(reader, "(") ? ")" : reader_take(reader, "[") ? "]" : NULL;
    while (!close || !reader_take(reader, close)) {
        if (reduction->axes == MAX_RANK)
            return reader_fail(reader, reader->at, "too many axes") != NO_TERM;
        if (!read_axis(reader, &reduction->axis[reduction->axes++]))
            return false;
        if (!close || reader_take(reader, close))
            break;
        if (!reader_take(reader, ","))
            return reader_fail_expecting(reader, "',' or the end of the axes") != NO_TERM;
    }
    return true;
}

static bool take_keyword(Reader *reader, const char *name)
{
    Reader ahead = *reader;
    bool found = reader_take(&ahead, name) && reader_take(&ahead, "=");
    *reader = found ? ahead : *reader;
    return found;
}

static bool keyword_comes_next(const Reader *reader)
{
    int length = formula_name_length(reader->text + reader->at);
    Reader ahead = *reader;
    reader_advance(&ahead, length);
    return length > 0 && reader_take(&ahead, "=");
}

enum { GIVEN_AXIS = 1, GIVEN_KEEPDIMS = 2, GIVEN_DDOF = 4 };

static bool read_option(Reader *reader, const char *name, Reduction *reduction, int *given)
{
    Reducer reducer = reduction->rule.reducer;
    bool takes_ddof = reducer == REDUCER_VAR || reducer == REDUCER_STD;
    int column = reader->at;
    bool has_keyword = keyword_comes_next(reader);
    /* max(x, 0) is more often meant as maximum than as an axis. */
    if (!has_keyword && (reducer == REDUCER_MIN || reducer == REDUCER_MAX))
        return reader_fail(reader, column, "write axis=, or %s(a, b) to go element by element",
                           reducer == REDUCER_MIN ? "minimum" : "maximum") != NO_TERM;
    int option = (!has_keyword && !*given) || take_keyword(reader, "axis") ? GIVEN_AXIS
                 : take_keyword(reader, "keepdims")                        ? GIVEN_KEEPDIMS
                 : takes_ddof && take_keyword(reader, "ddof")              ? GIVEN_DDOF
                                                                           : 0;
    if (!option || *given & option)
        return reader_fail(reader, column, "%s takes axis=%s keepdims=%s, each once", name,
                           takes_ddof ? "," : " and", takes_ddof ? " and ddof=" : "") != NO_TERM;
    *given |= option;
    if (option == GIVEN_AXIS)
        return read_axes(reader, reduction);
    if (option == GIVEN_DDOF)
        return read_constant(reader, "a number", false, &reduction->rule.ddof);
    double keepdims = 0;
    bool read = read_constant(reader, "True or False", true, &keepdims);
    reduction->keepdims = keepdims != 0;
    return read;
}

/* The second argument of the commands' own reductions. */
static bool read_second(Reader *reader, Term *term, Reduction *reduction)
{
    double bins = 0;
    reader_take(reader, ",");
    if (reduction->rule.reducer == REDUCER_DOT)
        return (term->argument[term->arguments++] = reader_expression(reader)) != NO_TERM;
    bool read = read_constant(reader, "the number of bins", true, &bins);
    reduction->rule.bins = (int)bins;
    return read;
}

static int read_reduction(Reader *reader, const ReducerName *named, int column)
{
    Reduction reduction = {{named->reducer, named->skips_nan, 0, 0},
                           .allows_empty = !reader->formula->text,
                           .axes = ALL_AXES};
    Term term = {TERM_REDUCTION, 1, {reader_expression(reader)}, .column = column};
    if (term.argument[0] == NO_TERM ||
        (named->name[0] == '_' && !read_second(reader, &term, &reduction)))
        return NO_TERM;
    for (int given = 0; !reader_take(reader, ")");) {
        if (!reader_take(reader, ","))
            return reader_fail_expecting(reader, "',' or ')'");
        if (reader->text[reader->at] != ')' &&
            !read_option(reader, named->name, &reduction, &given))
            return NO_TERM;
    }
    int number = formula_add_reduction(reader->formula, term, reduction);
    return number != NO_TERM
               ? number
               : reader_fail(reader, column, "a formula has at most %d reductions and %d terms",
                             MAX_REDUCTIONS, MAX_TERMS);
}

/* Reads up to the closing parenthesis, and returns the count or -1. None is NO_TERM. */
static int read_arguments(Reader *reader, int argument[MAX_ARGUMENTS + 1], bool allows_none)
{
    int count = 0;
    while (!reader_take(reader, ")") && count <= MAX_ARGUMENTS) {
        if (keyword_comes_next(reader))
            return reader_fail(reader, reader->at,
                               "only reductions take keywords; give the value alone");
        bool is_none = allows_none && count > 0 && reader_take(reader, "None");
        argument[count] = is_none ? NO_TERM : reader_expression(reader);
        if (argument[count++] == NO_TERM && !is_none)
            return -1;
        if (!reader_take(reader, ",") && reader->text[reader->at] != ')')
            return reader_fail_expecting(reader, "',' or ')'");
    }
    return count;
}

static int clip(Reader *reader, const int *argument, int column)
{
    int term = argument[0];
    if (argument[1] != NO_TERM)
        term = reader_apply(reader, "maximum", (int[]){term, argument[1]}, 2, column);
    if (argument[2] != NO_TERM)
        term = reader_apply(reader, "minimum", (int[]){term, argument[2]}, 2, column);
    return term;
}

static int fail_unknown_function(Reader *reader, const char *name, int column)
{
    /* A near name would compute something else. */
    static const char *const ABSENT[] = {"median", "nanmedian", "prod", "size", "len",
                                         "sort",   "diff",      "dot",  "mod",  "exp2"};
    for (int i = 0; i < COUNT_OF(ABSENT); i++)
        if (strcmp(name, ABSENT[i]) == 0)
            return reader_fail(reader, column, "there is no %s; 'man gpuproc' lists the functions",
                               name);
    if (strcmp(name, "float") == 0 || strcmp(name, "int") == 0)
        return reader_fail(reader, column, "give the type's size, as in %s64(x)", name);
    Spelling spelling = {.word = name};
    for (const Operator *op = OPERATORS; op->name; op++)
        if (formula_name_length(op->name) > 0 && op->name[0] != '_')
            spelling_offer(&spelling, op->name);
    for (int i = 0; i < COUNT_OF(REDUCERS); i++)
        if (REDUCERS[i].name[0] != '_')
            spelling_offer(&spelling, REDUCERS[i].name);
    for (DType dtype = DTYPE_BOOL; dtype < DTYPE_COUNT; dtype++)
        spelling_offer(&spelling, dtype_name(dtype));
    spelling_offer(&spelling, "clip");
    if (spelling.nearest)
        return reader_fail(reader, column, "unknown function '%s'; did you mean %s?", name,
                           spelling.nearest);
    return reader_fail(reader, column, "unknown function '%s'; 'man gpuproc' lists them", name);
}

int reader_call(Reader *reader, const char *name, int column)
{
    if (name[0] == '_' && reader->formula->text)
        return fail_unknown_function(reader, name, column);
    if (reducer_named(name))
        return read_reduction(reader, reducer_named(name), column);
    const char *own = name;
    for (int i = 0; i < COUNT_OF(ALIASES); i++)
        own = strcmp(name, ALIASES[i][0]) == 0 ? ALIASES[i][1] : own;
    DType dtype = DTYPE_NONE;
    int wanted = arguments_of(own);
    if (wanted == 0 && !dtype_parse(name, &dtype, reader->error))
        return fail_unknown_function(reader, name, column);
    wanted = (int)max64(wanted, 1);
    bool is_clip = strcmp(name, "clip") == 0;
    int argument[MAX_ARGUMENTS + 1] = {0};
    int count = read_arguments(reader, argument, is_clip);
    if (count < 0)
        return NO_TERM;
    if (count != wanted && !operator_named(own, count))
        return reader_fail(reader, column, "%s takes %d argument%s", name, wanted,
                           wanted > 1 ? "s" : "");
    if (dtype != DTYPE_NONE)
        return reader_add(reader,
                          (Term){TERM_CAST, 1, {argument[0]}, .dtype = dtype, .column = column});
    return is_clip ? clip(reader, argument, column)
                   : reader_apply(reader, own, argument, count, column);
}
