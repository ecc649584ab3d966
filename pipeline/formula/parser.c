#include "core/sizes.h"
#include "pipeline/formula/literals.h"
#include "pipeline/formula/reader.h"

#include <ctype.h>

enum { MAX_DEPTH = 200, MOST_PER_LEVEL = 6 };

/* Python's binary operators, the loosest first. Powers bind tighter than signs, so they are apart.
 */
static const char *const LEVELS[][MOST_PER_LEVEL] = {
    {"<", "<=", ">", ">=", "==", "!="}, {"|"}, {"^"}, {"&"}, {"<<", ">>"}, {"+", "-"},
    {"*", "/", "//", "%", "@"},
};

static bool read_number(Reader *reader)
{
    Item number = {ITEM_NUMBER, .column = reader->at};
    int length = literal_read(reader->text + reader->at, &number.literal, reader->error);
    reader_advance(reader, length);
    return length ? reader_add(reader, number)
                  : script_point_at(&reader->syntax->script, number.column, reader->error);
}

static bool read_text(Reader *reader)
{
    const char *text = reader->text + reader->at;
    const char *end = strchr(text + 1, *text);
    if (!end || end == text + 1)
        return reader_fail(reader, reader->at, "expected a name and its closing quote");
    Item item = {ITEM_OBJECT, reader->at,
                 .object = {OBJECT_TEXT, .text = text + 1, .length = (int)(end - text) - 1}};
    reader_advance(reader, item.object.length + 2);
    return reader_add(reader, item);
}

/* One bound of a slice, which may be left out. */
static bool read_bound(Reader *reader)
{
    bool is_absent =
        reader_sees(reader, ":") || reader_sees(reader, ",") || reader_sees(reader, "]");
    return is_absent ? reader_add_object(reader, OBJECT_NONE, 0, reader->at)
                     : reader_expression(reader);
}

static bool read_index(Reader *reader)
{
    int column = reader->at;
    if (!(reader_sees(reader, ":") ? read_bound : reader_expression)(reader))
        return false;
    if (!reader_take(reader, ":"))
        return true;
    return read_bound(reader) &&
           (reader_take(reader, ":") ? read_bound(reader)
                                     : reader_add_object(reader, OBJECT_NONE, 0, reader->at)) &&
           reader_add_object(reader, OBJECT_SLICE, 3, column);
}

/* Reads items up to `close`. One item without a comma makes no tuple, but is itself. */
static bool read_items(Reader *reader, bool (*read)(Reader *), ObjectKind kind, const char *close,
                       int column)
{
    int count = 0;
    bool has_comma = false;
    for (; !reader_take(reader, close); count++) {
        if (count > 0 && !has_comma)
            return reader_fail_expecting(reader, *close == ')' ? "')'" : "',' or ']'");
        if (!read(reader))
            return false;
        has_comma = reader_take(reader, ",");
    }
    return (kind == OBJECT_TUPLE && count == 1 && !has_comma) ||
           reader_add_object(reader, kind, count, column);
}

static bool read_atom(Reader *reader)
{
    const char *next = reader->text + reader->at;
    int column = reader->at;
    if (isdigit((unsigned char)next[next[0] == '.']))
        return read_number(reader);
    if (formula_name_length(next) > 0)
        return reader_name(reader);
    if (*next == '"' || *next == '\'')
        return read_text(reader);
    if (reader_take(reader, "..."))
        return reader_add_object(reader, OBJECT_ELLIPSIS, 0, column);
    if (reader_take(reader, "["))
        return read_items(reader, reader_expression, OBJECT_LIST, "]", column);
    return reader_take(reader, "(")
               ? read_items(reader, reader_expression, OBJECT_TUPLE, ")", column)
               : reader_fail_expecting(reader, "a value");
}

static const char *take_attribute(Reader *reader)
{
    static const char *const ATTRIBUTES[] = {".T", ".shape", ".size", ".ndim"};
    for (int i = 0; i < COUNT_OF(ATTRIBUTES); i++) {
        Reader ahead = *reader;
        if (reader_take(&ahead, ".") && reader_take(&ahead, ATTRIBUTES[i] + 1)) {
            *reader = ahead;
            return ATTRIBUTES[i];
        }
    }
    return NULL;
}

/* An atom, with any subscripts and attributes after it. */
static bool read_primary(Reader *reader)
{
    bool read = read_atom(reader);
    while (read) {
        int column = reader->at;
        const char *attribute = take_attribute(reader);
        if (attribute)
            read = reader_apply(reader, attribute, 1, column);
        else if (reader_take(reader, "["))
            read = (!reader_sees(reader, "]") || reader_fail_expecting(reader, "an index")) &&
                   read_items(reader, read_index, OBJECT_TUPLE, "]", column) &&
                   reader_apply(reader, "[]", 2, column);
        else
            break;
    }
    return read;
}

/* A power, with any signs before it. */
static bool read_factor(Reader *reader)
{
    static const char *const SIGNS[] = {"u-", "u+", "u~"};
    if (++reader->depth > MAX_DEPTH)
        return reader_fail(reader, reader->at, "a formula nests at most %d deep", MAX_DEPTH);
    int column = reader->at;
    const char *sign = NULL;
    for (int i = 0; i < COUNT_OF(SIGNS) && !sign; i++)
        sign = reader_take(reader, SIGNS[i] + 1) ? SIGNS[i] : NULL;
    bool read =
        sign ? read_factor(reader) && reader_apply(reader, sign, 1, column) : read_primary(reader);
    column = reader->at;
    if (read && !sign && reader_take(reader, "**"))
        read = read_factor(reader) && reader_apply(reader, "**", 2, column);
    reader->depth--;
    return read;
}

static const char *take_operator(Reader *reader, int level)
{
    for (int i = 0; i < MOST_PER_LEVEL && LEVELS[level][i]; i++)
        if (reader_take(reader, LEVELS[level][i]))
            return LEVELS[level][i];
    return NULL;
}

static bool read_level(Reader *reader, int level)
{
    if (level == COUNT_OF(LEVELS))
        return read_factor(reader);
    bool read = read_level(reader, level + 1);
    for (int count = 0; read; count++) {
        int column = reader->at;
        const char *name = take_operator(reader, level);
        if (!name)
            break;
        /* `a > 0 & a < 5` would otherwise quietly mean `a > (0 & a) < 5`. */
        if (level == 0 && count > 0)
            return reader_fail(reader, column,
                               "comparisons do not chain; write (a < b) & (b < c), with the "
                               "parentheses");
        read = read_level(reader, level + 1) && reader_apply(reader, name, 2, column);
    }
    return read;
}

bool reader_expression(Reader *reader)
{
    return read_level(reader, 0);
}

/* Moves past the names before an assignment's =, and returns how many there are; else 0. */
static int take_targets(Reader *reader)
{
    Reader ahead = *reader;
    int count = 0;
    for (int length; (length = formula_name_length(ahead.text + ahead.at)) > 0;) {
        reader_advance(&ahead, length);
        count++;
        if (reader_take(&ahead, "=")) {
            *reader = ahead;
            return count;
        }
        if (!reader_take(&ahead, ","))
            break;
    }
    return 0;
}

/* The names come into being only after their value, which may use earlier ones of the same. */
static bool store(Reader *reader, Reader targets, int count)
{
    Item item = {ITEM_STORE, targets.at, count, .variable = syntax_variables(reader->syntax)};
    for (int i = 0; i < count; i++) {
        int length = formula_name_length(targets.text + targets.at);
        if (!syntax_declare(reader->syntax, targets.text + targets.at, length, reader->error))
            return false;
        reader_advance(&targets, length);
        reader_take(&targets, ",");
    }
    return reader_add(reader, item);
}

static bool read_statement(Reader *reader)
{
    Reader start = *reader;
    int targets = take_targets(reader);
    int column = reader->at;
    int values = 0;
    do {
        if (!reader_expression(reader))
            return false;
    } while (++values < targets && reader_take(reader, ","));
    reader->syntax->statements++;
    reader->syntax->has_value = targets == 0;
    return targets == 0 ||
           ((values == 1 || reader_add_object(reader, OBJECT_TUPLE, values, column)) &&
            store(reader, start, targets));
}

static bool take_ends(Reader *reader)
{
    bool found = false;
    while (reader_take(reader, ";") || reader_take(reader, "\n"))
        found = true;
    return found;
}

bool syntax_parse(Syntax *syntax, const Script *script, Error *error)
{
    syntax->script = *script;
    Reader reader = {syntax, script->text, .error = error};
    reader_advance(&reader, 0);
    take_ends(&reader);
    for (;;) {
        int column = reader.at;
        if (!read_statement(&reader))
            return false;
        bool has_end = take_ends(&reader);
        if (!reader.text[reader.at])
            return true;
        if (!has_end)
            return reader_fail_expecting(&reader, "an operator");
        if (syntax->has_value)
            return reader_fail(&reader, column,
                               "only the last statement may be a bare value; give this one a name");
    }
}
