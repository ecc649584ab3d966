#include "formats/text/dialect.h"

#include "core/number.h"

#include <string.h>
#include <strings.h>

typedef struct {
    const char *word;
    char sign;
} Choice;

/* The sign that is given by its word or as itself, or 0. The choices end with a NULL word. */
static char choose(const Choice *choice, const char *value)
{
    while (choice->word && strcasecmp(value, choice->word) != 0 &&
           (*value != choice->sign || value[1]))
        choice++;
    return choice->sign;
}

bool text_items_parse(TextItems *items, const char *key, const char *value, Error *error)
{
    static const Choice SEPARATORS[] = {
        {"comma", ','}, {"semicolon", ';'},          {"tab", '\t'},
        {"bar", '|'},   {"space", SEPARATOR_BLANKS}, {"none", SEPARATOR_NONE},
        {NULL, 0}};
    static const Choice MARKS[] = {{"point", '.'}, {"comma", ','}, {NULL, 0}};
    items->given = key;
    if (strcmp(key, "as") == 0)
        return dtype_parse(value, &items->as, error);
    if (strcmp(key, "separator") == 0)
        return (items->separator = choose(SEPARATORS, value)) ||
               fail(error, ERROR_USAGE,
                    "separator= takes comma, semicolon, tab, bar, space or none, not '%s'", value);
    if (strcmp(key, "decimal") == 0)
        return (items->decimal = choose(MARKS, value)) ||
               fail(error, ERROR_USAGE, "decimal= takes point or comma, not '%s'", value);
    if (strcmp(key, "hash") == 0) {
        items->hash = strcasecmp(value, "row") == 0 ? HASH_ROW : HASH_COMMENT;
        return items->hash == HASH_ROW || strcasecmp(value, "comment") == 0 ||
               fail(error, ERROR_USAGE, "hash= takes comment or row, not '%s'", value);
    }
    return (items->has_header = parse_count(value, &items->header)) ||
           fail(error, ERROR_USAGE,
                "header= takes the number of lines above the first row, not '%s'", value);
}
