/* The functions of the formula language: how they are listed, and how they read their arguments. */
#ifndef PIPELINE_OPS_FUNCTION_H
#define PIPELINE_OPS_FUNCTION_H

#include "core/spelling.h"
#include "pipeline/graph/graph.h"

enum { MOST_PARAMETERS = 12 };

typedef enum {
    OBJECT_ABSENT, /* an argument that was left out; as a result, a failure */
    OBJECT_NODE,
    OBJECT_NONE,
    OBJECT_TEXT,
    OBJECT_LIST,
    OBJECT_TUPLE,
    OBJECT_SLICE, /* its items are the start, stop and step */
    OBJECT_ELLIPSIS,
} ObjectKind;

/* The value of an expression. All that it points to is the graph's or the script's. */
typedef struct Object {
    ObjectKind kind;
    int column; /* where the expression starts */
    Node *node;
    const char *text;
    int length; /* of the text, or the count of items */
    const struct Object *item;
    int depth;      /* of lists within lists */
    int64_t leaves; /* of those together */
} Object;

typedef struct Call Call;

typedef struct {
    const char *name; /* one that starts with '_' is only for the commands' own scripts */
    /* Names with a space between them. One that ends in '=' may be left out, and those after a '*'
     * need their keywords. */
    const char *parameters;
    Object (*build)(Call *call);
    int variant;               /* for a `build` that serves several functions */
    bool streams;              /* it needs no shapes, and so takes a stream of unknown length */
    const char *needs_keyword; /* advice for an argument that lacks its keyword; may be NULL */
} Function;

struct Call {
    Graph *graph;
    const Function *function;
    Object argument[MOST_PARAMETERS]; /* in the order of the parameters */
};

/* Finds a function or an operator. A sign's name has a 'u' before it, indexing is "[]", and an
 * attribute's starts with its dot. */
bool function_find(const char *name, Function *function);

/* Offers the names of all that users can call. */
void function_offer_names(Spelling *spelling);

/* The argument for the parameter of that name; absent if the function has no such. */
const Object *call_argument(const Call *call, const char *name);

/* Absent for NULL. */
Object object_of(Node *node);

/* Absent if the graph has no memory for it, or if a node is NULL. */
Object object_of_tuple(Graph *graph, Node *const *node, int count);

/* Whether it is neither absent nor None. */
bool object_is_given(const Object *object);

bool object_is_sequence(const Object *object);

/* False unless it is a written number, or True or False. */
bool object_literal(const Object *object, Literal *literal);

/* The functions below fail with ERROR_USAGE, pointing at the argument, if it is of the wrong kind.
 * One that is not given leaves the result as it is. */

/* A node, or a list of them. It must be given. */
Node *call_array(Call *call, const Object *object);

/* `what` is expected, such as "a number". */
bool call_real(Call *call, const Object *object, const char *what, double *value);
bool call_integer(Call *call, const Object *object, const char *what, int64_t *value);
bool call_flag(Call *call, const Object *object, bool *value);

/* One integer, or a tuple or list of up to MAX_RANK. */
bool call_integers(Call *call, const Object *object, const char *what, Shape *values);

/* The number of one of the NULL-ended `words`. */
bool call_word(Call *call, const Object *object, const char *const *words, int *number);

/* Axes of an array. */
typedef struct {
    int count;
    int axis[MAX_RANK];
} AxisList;

/* Fails with ERROR_DATA, for an axis's number that is out of range. */
bool call_lacks_axis(Call *call, const Node *array, int64_t number);

/* An axis by its number or its dimension's name, counted from the front; so too the default, if it
 * is negative. `added` axes that the result will have count too. Fails with ERROR_DATA if there is
 * no such axis. */
bool call_axis(Call *call, const Object *object, const Node *array, int added, int *axis);

/* The same for one axis, or a tuple or list of distinct ones. */
bool call_axes(Call *call, const Object *object, const Node *array, int added, AxisList *axes);

/* The same, but an axis may come more than once. */
bool call_any_axes(Call *call, const Object *object, const Node *array, int added, AxisList *axes);

/* The first axis that comes a second time, or -1. */
int axis_list_repeat(const AxisList *axes);

/* The last `count` axes of an array that has so many. */
AxisList last_axes(const Node *array, int count);

/* A bit for each. */
uint32_t axis_list_mask(const AxisList *axes);

/* Sets a usage error that points at the argument. Returns false. */
bool call_expected(Call *call, const Object *object, const char *what);

#endif
