#include "pipeline/formula/reader.h"

#include "core/sizes.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

static int token_length(const char *text)
{
    static const char *const LONG[] = {
        "**", "//", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "..."};
    for (int i = 0; i < COUNT_OF(LONG); i++)
        if (strncmp(text, LONG[i], strlen(LONG[i])) == 0)
            return (int)strlen(LONG[i]);
    int length = (int)max64(formula_name_length(text), *text != '\0');
    while ((text[length] & 0xc0) == 0x80)
        length++;
    return length;
}

bool reader_fail(Reader *reader, int column, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reader->error->message, sizeof reader->error->message, format, arguments);
    va_end(arguments);
    reader->error->kind = ERROR_USAGE;
    return script_point_at(&reader->syntax->script, column, reader->error);
}

bool reader_sees(const Reader *reader, const char *token)
{
    const char *next = reader->text + reader->at;
    return strncmp(next, token, strlen(token)) == 0 && token_length(next) == (int)strlen(token);
}

bool reader_fail_expecting(Reader *reader, const char *expected)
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
        {"=", "to compare, write ==; only a name can be assigned to, as in x = x - 1"},
        {".", "write a method as a function, as in mean(x)"},
        {",", "a decimal point is a dot, and several results need --save"},
    };
    const char *next = reader->text + reader->at;
    if (!*next || *next == '\n')
        return reader_fail(reader, reader->at, "it ends where %s should follow", expected);
    const char *hint = NULL;
    for (int i = 0; i < COUNT_OF(HINTS); i++)
        hint = reader_sees(reader, HINTS[i][0]) ? HINTS[i][1] : hint;
    return reader_fail(reader, reader->at, "expected %s, not '%.*s'%s%s", expected,
                       token_length(next), next, hint ? "; " : "", hint ? hint : "");
}

/* Of the space, comment or continued line at the start of `text`; 0 if there is none. */
static int blank_length(const Reader *reader, const char *text)
{
    if (*text == '#')
        return (int)strcspn(text, "\n");
    if (*text == '\\')
        return text[1] == '\n' ? 2 : strncmp(text + 1, "\r\n", 2) == 0 ? 3 : 0;
    bool ends_statement = *text == '\n' && reader->syntax->script.file && reader->brackets == 0;
    return isspace((unsigned char)*text) && !ends_statement;
}

void reader_advance(Reader *reader, int length)
{
    do
        reader->at += length;
    while ((length = blank_length(reader, reader->text + reader->at)) > 0);
}

bool reader_take(Reader *reader, const char *token)
{
    if (!reader_sees(reader, token))
        return false;
    reader->brackets += (*token == '(' || *token == '[') - (*token == ')' || *token == ']');
    reader_advance(reader, (int)strlen(token));
    return true;
}

bool reader_add(Reader *reader, Item item)
{
    Text *items = &reader->syntax->item_bytes;
    text_add_bytes(items, &item, sizeof item);
    return !items->failed || fail_no_memory(reader->error);
}

bool reader_add_object(Reader *reader, ObjectKind kind, int count, int column)
{
    return reader_add(reader, (Item){ITEM_OBJECT, column, count, .object = {.kind = kind}});
}

bool reader_apply(Reader *reader, const char *name, int count, int column)
{
    Item call = {ITEM_CALL, column, count, .parameter = {0, 1}};
    function_find(name, &call.function);
    return reader_add(reader, call);
}
