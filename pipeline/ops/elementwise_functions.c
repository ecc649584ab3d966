/* The operators and casts by their names, and the functions that are made of a few of them. */
#include "core/sizes.h"
#include "pipeline/ops/ops.h"

#include <math.h>
#include <string.h>

/* NumPy's other names for the same functions. */
static const char *const ALIASES[][2] = {
    {"asin", "arcsin"},    {"acos", "arccos"},   {"atan", "arctan"},   {"atan2", "arctan2"},
    {"asinh", "arcsinh"},  {"acosh", "arccosh"}, {"atanh", "arctanh"}, {"absolute", "abs"},
    {"conjugate", "conj"}, {"power", "**"},      {"pow", "**"},
};

static Object build_operator(Call *call)
{
    const Operator *op = &OPERATORS[call->function->variant];
    Node *input[MAX_ARGUMENTS] = {0};
    for (int i = 0; i < op->arguments; i++)
        if (!(input[i] = call_array(call, &call->argument[i])))
            return object_of(NULL);
    return object_of(op->arguments == 1 ? graph_unary(call->graph, op->name, input[0])
                                        : graph_apply(call->graph, op->name, input, op->arguments));
}

static Object build_cast(Call *call)
{
    const Object *given = &call->argument[0];
    DType dtype = (DType)call->function->variant;
    Node *x = given->kind == OBJECT_LIST ? graph_list(call, given, dtype) : call_array(call, given);
    return object_of(graph_cast(call->graph, x, dtype));
}

bool operator_find(const char *name, Function *function)
{
    static const char *const PARAMETERS[] = {[1] = "x", [2] = "x y", [3] = "condition x y"};
    bool is_sign = name[0] == 'u' && name[1] && strchr("+-~", name[1]);
    const char *own = name + is_sign;
    for (int i = 0; i < COUNT_OF(ALIASES); i++)
        own = strcmp(name, ALIASES[i][0]) == 0 ? ALIASES[i][1] : own;
    for (const Operator *op = OPERATORS; op->name; op++) {
        if (strcmp(op->name, own) == 0 && (!is_sign || op->arguments == 1)) {
            *function = (Function){op->name, PARAMETERS[op->arguments], build_operator,
                                   (int)(op - OPERATORS), .streams = true};
            return true;
        }
    }
    DType dtype;
    Error ignored;
    if (!dtype_parse(name, &dtype, &ignored))
        return false;
    *function = (Function){dtype_name(dtype), "x", build_cast, (int)dtype, .streams = true};
    return true;
}

/* Applies the operator if its second argument is given. */
static Node *apply_if_given(Call *call, const char *name, Node *x, const Object *second)
{
    return x && object_is_given(second)
               ? graph_binary(call->graph, name, x, call_array(call, second))
               : x;
}

static Object build_round(Call *call)
{
    Node *x = call_array(call, &call->argument[0]);
    return object_of(object_is_given(&call->argument[1])
                         ? apply_if_given(call, "round", x, &call->argument[1])
                         : graph_unary(call->graph, "round", x));
}

/* Python's int, of a number that is known in advance and may have been rounded. */
static Object build_int(Call *call)
{
    static const struct {
        const char *name;
        double (*apply)(double);
    } ROUNDINGS[] = {{"trunc", trunc}, {"round", rint}, {"floor", floor}, {"ceil", ceil}};
    Object given = call->argument[0];
    const Term *term = given.kind == OBJECT_NODE ? node_term(given.node) : NULL;
    int rounding = 0;
    for (int i = 0; term && term->kind == TERM_OPERATION && i < COUNT_OF(ROUNDINGS); i++) {
        if (term->op->arguments == 1 && strcmp(term->op->name, ROUNDINGS[i].name) == 0) {
            given.node = given.node->input[0];
            rounding = i;
        }
    }
    Literal literal;
    if (!object_literal(&given, &literal) || literal.is_complex ||
        (literal.is_float && !(fabs(literal.real) < 0x1p63))) {
        call_expected(call, &given,
                      "a real number that is known in advance; for others give the type's size, as "
                      "in int64(x)");
        return object_of(NULL);
    }
    return object_of(
        literal.is_float
            ? graph_integer(call->graph, (int64_t)ROUNDINGS[rounding].apply(literal.real))
            : graph_number(call->graph, literal));
}

static Object build_clip(Call *call)
{
    Node *x = call_array(call, &call->argument[0]);
    x = apply_if_given(call, "maximum", x, &call->argument[1]);
    return object_of(apply_if_given(call, "minimum", x, &call->argument[2]));
}

static Object build_square(Call *call)
{
    Node *x = call_array(call, &call->argument[0]);
    /* The product of bools would be a bool. */
    if (x && x->truth != TRUTH_NONE)
        x = graph_cast(call->graph, x, DTYPE_INT8);
    return object_of(graph_binary(call->graph, "*", x, x));
}

enum { RINT, TO_RADIANS, TO_DEGREES };

/* The product also makes an integer a float. */
static Object build_scaled(Call *call)
{
    static const double FACTOR[] = {
        [RINT] = 1, [TO_RADIANS] = M_PI / 180, [TO_DEGREES] = 180 / M_PI};
    Graph *graph = call->graph;
    int variant = call->function->variant;
    Node *x = call_array(call, &call->argument[0]);
    x = x ? graph_binary(graph, "*", x, graph_real(graph, FACTOR[variant])) : NULL;
    return object_of(variant == RINT ? graph_unary(graph, "round", x) : x);
}

static Object build_nan_to_num(Call *call)
{
    static const char *const REPLACING[] = {"_if_nan", "_if_posinf", "_if_neginf"};
    Node *x = call_array(call, &call->argument[0]);
    if (!x || x->truth != TRUTH_NONE)
        return object_of(x);
    Node *result = graph_unary(call->graph, "_finite", x);
    for (int i = 0; result && i < COUNT_OF(REPLACING); i++) {
        if (!object_is_given(&call->argument[1 + i]))
            continue;
        Node *replacement = call_array(call, &call->argument[1 + i]);
        result = graph_apply(call->graph, REPLACING[i], (Node *[]){x, replacement, result}, 3);
    }
    return object_of(result);
}

const Function ELEMENTWISE_FUNCTIONS[] = {
    {"round", "x decimals=", build_round, .streams = true},
    {"int", "x", .build = build_int},
    {"clip", "x min= max=", build_clip, .streams = true},
    {"square", "x", build_square, .streams = true},
    {"rint", "x", build_scaled, RINT, .streams = true},
    {"deg2rad", "x", build_scaled, TO_RADIANS, .streams = true},
    {"rad2deg", "x", build_scaled, TO_DEGREES, .streams = true},
    {"nan_to_num", "x * nan= posinf= neginf=", build_nan_to_num, .streams = true},
    {0},
};
