/* A formula that has been parsed: Python's statements, operators and subscripts, with NumPy's
 * functions. It knows nothing of the arrays, so a mistake shows before any is opened. */
#ifndef PIPELINE_FORMULA_SYNTAX_H
#define PIPELINE_FORMULA_SYNTAX_H

#include "core/text.h"
#include "kernels/expression.h"
#include "pipeline/ops/function.h"

enum { NO_VARIABLE = -1 };
/* Messages cut longer names short. */
enum { LONGEST_NAME = 255 };

/* The items are in postfix order: each takes `count` values from a stack, and leaves one. */
typedef enum {
    ITEM_NUMBER,
    ITEM_BOOL,
    ITEM_OBJECT, /* a text, None or ..., or one of the objects that hold others */
    ITEM_LOAD,
    ITEM_CALL,
    ITEM_STORE, /* takes one value and leaves none; with a `count` over 1 it unpacks a tuple */
} ItemKind;

typedef struct {
    ItemKind kind;
    int column;
    int count;
    Literal literal;
    Object object;
    int variable; /* that is loaded, or the first of those that are stored */
    Function function;
    uint8_t parameter[MOST_PARAMETERS]; /* for each argument of a call */
} Item;

/* Each assignment makes a new variable, which hides any earlier one of its name. */
typedef struct {
    const char *name; /* borrowed */
    int length;
    bool is_used;
} Variable;

/* All zeros is empty. */
typedef struct {
    Script script;
    Text item_bytes, variable_bytes;
    int statements;
    bool has_value; /* the last statement is no assignment */
} Syntax;

/* Makes a name known to the script, before it is parsed. Variables are numbered from 0. */
bool syntax_declare(Syntax *syntax, const char *name, int length, Error *error);

/* Borrows the script's strings. Fails with ERROR_USAGE, pointing into the text. */
bool syntax_parse(Syntax *syntax, const Script *script, Error *error);

int syntax_items(const Syntax *syntax);
const Item *syntax_item(const Syntax *syntax, int number);
int syntax_variables(const Syntax *syntax);
Variable *syntax_variable(const Syntax *syntax, int number);

/* The latest variable of that name, or NO_VARIABLE. */
int syntax_find(const Syntax *syntax, const char *name, int length);

/* Offers the variables' names. If one is then the nearest, it is a copy in `room`. */
void syntax_offer_names(const Syntax *syntax, Spelling *spelling, char room[LONGEST_NAME + 1]);
void syntax_free(Syntax *syntax);

/* The length of the name that `text` starts with, or 0. */
int formula_name_length(const char *text);

#endif
