#include "pipeline/formula/syntax.h"

#include <ctype.h>
#include <stdio.h>

int formula_name_length(const char *text)
{
    int length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return isdigit((unsigned char)text[0]) ? 0 : length;
}

bool syntax_declare(Syntax *syntax, const char *name, int length, Error *error)
{
    text_add_bytes(&syntax->variable_bytes, &(Variable){name, length, false}, sizeof(Variable));
    return !syntax->variable_bytes.failed || fail_no_memory(error);
}

int syntax_items(const Syntax *syntax)
{
    return (int)(syntax->item_bytes.length / sizeof(Item));
}

const Item *syntax_item(const Syntax *syntax, int number)
{
    return (const Item *)(const void *)syntax->item_bytes.data + number;
}

int syntax_variables(const Syntax *syntax)
{
    return (int)(syntax->variable_bytes.length / sizeof(Variable));
}

Variable *syntax_variable(const Syntax *syntax, int number)
{
    return (Variable *)(void *)syntax->variable_bytes.data + number;
}

int syntax_find(const Syntax *syntax, const char *name, int length)
{
    int number = syntax_variables(syntax);
    while (--number > NO_VARIABLE) {
        const Variable *known = syntax_variable(syntax, number);
        if (known->length == length && memcmp(known->name, name, (size_t)length) == 0)
            break;
    }
    return number;
}

void syntax_offer_names(const Syntax *syntax, Spelling *spelling, char room[LONGEST_NAME + 1])
{
    for (int i = 0; i < syntax_variables(syntax); i++) {
        const Variable *variable = syntax_variable(syntax, i);
        char name[LONGEST_NAME + 1];
        snprintf(name, sizeof name, "%.*s", variable->length, variable->name);
        spelling_offer(spelling, name);
        if (spelling->nearest == name)
            spelling->nearest = memcpy(room, name, sizeof name);
    }
}

void syntax_free(Syntax *syntax)
{
    text_free(&syntax->item_bytes);
    text_free(&syntax->variable_bytes);
}
