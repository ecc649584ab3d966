/* Reads names: of variables, of constants, and of functions, whose arguments it matches to their
 * parameters. */
#include "core/sizes.h"
#include "pipeline/formula/reader.h"

#include <stdio.h>

static const struct {
    const char *name;
    double value;
} CONSTANTS[] = {{"pi", M_PI}, {"e", M_E}, {"nan", (double)NAN}, {"inf", HUGE_VAL}};

typedef struct {
    int count;
    int required;   /* they come first */
    int positional; /* likewise */
    char name[MOST_PARAMETERS][16];
} Signature;

static Signature signature_of(const Function *function)
{
    Signature signature = {.positional = -1};
    for (const char *next = function->parameters; *next; next += strspn(next, "= ")) {
        int length = (int)strcspn(next, "= ");
        if (*next == '*') {
            signature.positional = signature.count;
        } else {
            snprintf(signature.name[signature.count++], sizeof signature.name[0], "%.*s", length,
                     next);
            signature.required += next[length] != '=';
        }
        next += length;
    }
    signature.positional = signature.positional < 0 ? signature.count : signature.positional;
    return signature;
}

static bool fail_for_count(Reader *reader, const char *name, const Signature *signature, int column)
{
    return reader_fail(reader, column, "%s takes %s%d argument%s", name,
                       signature->count > signature->required ? "at least " : "",
                       signature->required, signature->required > 1 ? "s" : "");
}

static bool fail_for_keyword(Reader *reader, const char *name, const Signature *signature,
                             int column)
{
    if (signature->count == signature->required)
        return reader_fail(reader, column, "%s has no such keyword; give the value alone", name);
    Text list = {0};
    for (int i = signature->required; i < signature->count; i++)
        text_printf(&list, "%s%s=",
                    i == signature->required    ? ""
                    : i == signature->count - 1 ? " and "
                                                : ", ",
                    signature->name[i]);
    reader_fail(reader, column, "%s takes %s, each once", name, text_string(&list));
    text_free(&list);
    return false;
}

/* Moves past a keyword, and returns its parameter, or the count of those if it is unknown. Returns
 * -1 if none comes next. */
static int take_keyword(Reader *reader, const Signature *signature)
{
    int length = formula_name_length(reader->text + reader->at);
    int found = 0;
    while (found < signature->count && !reader_sees(reader, signature->name[found]))
        found++;
    Reader ahead = *reader;
    reader_advance(&ahead, length);
    if (length == 0 || !reader_take(&ahead, "="))
        return -1;
    *reader = ahead;
    return found;
}

/* `given` has a bit for each parameter that has its argument. */
static bool read_argument(Reader *reader, const char *name, const Signature *signature, Item *call,
                          unsigned *given)
{
    int column = reader->at;
    int parameter = take_keyword(reader, signature);
    if (parameter < 0 && call->count >= signature->positional && call->function.needs_keyword)
        return reader_fail(reader, column, "%s", call->function.needs_keyword);
    if (parameter < 0 && call->count == signature->required && call->count == signature->count)
        return fail_for_count(reader, name, signature, call->column);
    bool follows_keyword = *given != (1U << call->count) - 1;
    if (parameter < 0)
        parameter = call->count < signature->positional && !follows_keyword ? call->count
                                                                            : signature->count;
    if (parameter == signature->count || *given >> parameter & 1)
        return fail_for_keyword(reader, name, signature, column);
    *given |= 1U << parameter;
    call->parameter[call->count++] = (uint8_t)parameter;
    bool wanted_axis = reader->wants_axis;
    reader->wants_axis = strncmp(signature->name[parameter], "ax", 2) == 0;
    bool read = reader_expression(reader);
    reader->wants_axis = wanted_axis;
    return read;
}

static bool fail_unknown_function(Reader *reader, const char *name, int column)
{
    /* A near name would compute something else. */
    static const char *const ABSENT[][2] = {
        {"dot", "write a @ b"},
        {"einsum", "write it with @ and sum"},
        {"outer", "write a[:, None] * b"},
        {"inv", "use solve(a, b)"},
        {"lstsq", "use solve(a.T @ a, a.T @ b)"},
        {"svd", "use eigh(x.T @ x)"},
        {"eig", "eigh takes symmetric matrices"},
        {"cov", "write c.T @ c / (c.shape[0] - 1), with c = x - mean(x, axis=0)"},
        {"hstack", "use concatenate"},
        {"vstack", "use concatenate"},
        {"pad", "use concatenate, or a transform's n="},
        {"hann", "use hanning"},
        {"len", "write x.shape[0]"},
        {"shape", "write x.shape"},
        {"size", "write x.size"},
        {"mod", "write a % b"},
        {"exp2", "write 2**x"},
        {"ones", "write 1 + 0 * arange(n)"},
        {"eye", "write arange(n)[:, None] == arange(n)"},
        {"sinc", "write where(x == 0, 1, sin(pi * x) / (pi * x))"},
        {"erfc", "write 1 - erf(x), unless the far tail matters"},
        {"expit", "write 1 / (1 + exp(-x))"},
        {"logit", "write log(p / (1 - p))"},
        {"rms", "write sqrt(mean(x**2))"},
        {"ptp", "write max(x) - min(x)"},
        {"fmax", "write where((a > b) | isnan(b), a, b)"},
        {"fmin", "write where((a < b) | isnan(b), a, b)"},
        {"fliplr", "write x[:, ::-1]"},
        {"flipud", "write x[::-1]"},
        {"isin", "write any(x[..., None] == values, axis=-1)"},
        {"bincount", "write count_nonzero(i >= 0, by=i), or sum(weights, by=i)"},
        {"histogram", "use 'gpuproc stats --histogram', or count_nonzero with by="},
        {"flatnonzero", "write arange(x.size)[ravel(x != 0)]"},
        {"pinv", "use solve(a.T @ a, a.T)"},
        {"zeros", "write 0 * arange(n)"},
        {"rfftfreq", "write arange(n // 2 + 1) / (n * d)"},
        {"fftfreq", "write ifftshift(arange(n) - n // 2) / (n * d)"},
        {"unravel_index", "write k // columns and k % columns"},
        {"float", "give the type's size, as in float64(x)"},
        {"prod"},
        {"full"},
        {"tile"},
        {"det"},
        {"trace"},
        {"diag"},
        {"tril"},
        {"cross"},
        {"zoom"},
        {"dct"},
        {"hfft"},
        {"convolve", "use convolve1d or ndimage.convolve, whose results have their input's shape"},
        {"correlate",
         "use correlate1d or ndimage.correlate, whose results have their input's shape"},
    };
    for (int i = 0; i < COUNT_OF(ABSENT); i++)
        if (strcmp(name, ABSENT[i][0]) == 0)
            return reader_fail(reader, column, "there is no %s; %s", name,
                               ABSENT[i][1] ? ABSENT[i][1]
                                            : "'man gpuproc-formula' lists the functions");
    Spelling spelling = {.word = name};
    function_offer_names(&spelling);
    if (spelling.nearest)
        return reader_fail(reader, column, "unknown function '%s'; did you mean %s?", name,
                           spelling.nearest);
    return reader_fail(reader, column, "unknown function '%s'; 'man gpuproc-formula' lists them",
                       name);
}

/* From after the opening parenthesis. */
static bool read_call(Reader *reader, const char *name, int column)
{
    Item call = {ITEM_CALL, .column = column};
    if ((name[0] == '_' && !reader->syntax->script.is_internal) ||
        !function_find(name, &call.function))
        return fail_unknown_function(reader, name, column);
    Signature signature = signature_of(&call.function);
    unsigned given = 0;
    while (!reader_take(reader, ")")) {
        if (!read_argument(reader, name, &signature, &call, &given))
            return false;
        if (!reader_take(reader, ",") && !reader_sees(reader, ")"))
            return reader_fail_expecting(reader, "',' or ')'");
    }
    return ~given & ((1U << signature.required) - 1)
               ? fail_for_count(reader, name, &signature, column)
               : reader_add(reader, call);
}

static bool fail_unknown_name(Reader *reader, const char *name, int column)
{
    if (reader->wants_axis)
        return reader_fail(reader, column, "put a dimension's name in quotes: axis=\"%s\"", name);
    if (strcmp(name, "import") == 0)
        return reader_fail(reader, column, "leave imports out; the functions are always there");
    Function function;
    if (function_find(name, &function) && !dtype_parse(name, &(DType){0}, reader->error))
        return reader_fail(reader, column,
                           "%s is a function; write %s(x), or name an array %s=FILE", name, name,
                           name);
    char nearest[LONGEST_NAME + 1];
    Spelling spelling = {.word = name};
    syntax_offer_names(reader->syntax, &spelling, nearest);
    for (int i = 0; i < COUNT_OF(CONSTANTS); i++)
        spelling_offer(&spelling, CONSTANTS[i].name);
    if (spelling.nearest)
        return reader_fail(reader, column, "unknown name '%s'; did you mean %s?", name,
                           spelling.nearest);
    return reader_fail(reader, column, "unknown name '%s'; give it as %s=FILE", name, name);
}

static bool read_constant(Reader *reader, const char *name, int column)
{
    for (int i = 0; i < COUNT_OF(CONSTANTS); i++)
        if (strcmp(name, CONSTANTS[i].name) == 0)
            return reader_add(
                reader, (Item){ITEM_NUMBER, column, .literal = {true, .real = CONSTANTS[i].value}});
    if (strcmp(name, "None") == 0 || strcmp(name, "newaxis") == 0)
        return reader_add_object(reader, OBJECT_NONE, 0, column);
    if (strcmp(name, "True") != 0 && strcmp(name, "False") != 0)
        return fail_unknown_name(reader, name, column);
    return reader_add(reader, (Item){ITEM_BOOL, column, .literal = {.real = name[0] == 'T'}});
}

/* Of the modules before a name, as in np.fft.rfft. An array that is called fft keeps its fft.T. */
static int modules_length(const Reader *reader)
{
    static const char *const MODULES[] = {"np.", "numpy.", "scipy.", "fft.", "linalg.", "ndimage."};
    const char *start = reader->text + reader->at;
    const char *next = start;
    for (int i = 0; i < COUNT_OF(MODULES); i++) {
        size_t length = strlen(MODULES[i]);
        if (strncmp(next, MODULES[i], length) == 0 && formula_name_length(next + length) > 0)
            next += length;
    }
    bool is_variable =
        syntax_find(reader->syntax, start, formula_name_length(start)) != NO_VARIABLE;
    const char *after = next + formula_name_length(next);
    bool is_call = after[strspn(after, " \t")] == '(';
    return is_variable && !is_call && *start != 'n' ? 0 : (int)(next - start);
}

/* A function whose name means something else in NumPy is listed with its module. `modules` are the
 * `length` characters before the name. */
static const char *full_name(const char *modules, int length, const char *name)
{
    int first = length > 0 ? length - 1 : 0;
    while (first > 0 && modules[first - 1] != '.')
        first--;
    char full[2 * LONGEST_NAME];
    snprintf(full, sizeof full, "%.*s%s", length - first, modules + first, name);
    Function function;
    return length > 0 && function_find(full, &function) ? function.name : name;
}

bool reader_name(Reader *reader)
{
    int start = reader->at;
    int column = start + modules_length(reader);
    int length = formula_name_length(reader->text + column);
    int variable = column > reader->at ? NO_VARIABLE
                                       : syntax_find(reader->syntax, reader->text + column, length);
    char name[LONGEST_NAME + 1];
    snprintf(name, sizeof name, "%.*s", length, reader->text + column);
    if (strcmp(name, "not") == 0)
        return reader_fail_expecting(reader, "a value");
    reader_advance(reader, column + length - reader->at);
    if (reader_take(reader, "("))
        return read_call(reader, full_name(reader->text + start, column - start, name), column);
    if (variable == NO_VARIABLE)
        return read_constant(reader, name, column);
    syntax_variable(reader->syntax, variable)->is_used = true;
    return reader_add(reader, (Item){ITEM_LOAD, column, .variable = variable});
}
