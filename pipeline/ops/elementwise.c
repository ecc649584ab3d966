/* Numbers, casts, and the operators of kernels/operators.c, which has their types and arithmetic.
 */
#include "pipeline/formula/literals.h"
#include "pipeline/ops/ops.h"
#include "pipeline/pass/shapes.h"

static bool literals_equal(const Literal *a, const Literal *b)
{
    return a->is_float == b->is_float && bits_of_f64(a->real) == bits_of_f64(b->real) &&
           a->is_complex == b->is_complex &&
           bits_of_f64(a->imaginary) == bits_of_f64(b->imaginary) &&
           (a->is_float || memcmp(&a->integer, &b->integer, sizeof(Wide)) == 0);
}

static bool reductions_equal(const Reduction *a, const Reduction *b)
{
    return reduction_rules_equal(&a->rule, &b->rule) && a->folded == b->folded &&
           a->keepdims == b->keepdims && a->is_plain == b->is_plain;
}

bool fused_equal(const void *first, const void *second)
{
    const Fused *a = first;
    const Fused *b = second;
    return a->term.kind == b->term.kind && a->term.op == b->term.op &&
           a->term.dtype == b->term.dtype && literals_equal(&a->term.literal, &b->term.literal) &&
           reductions_equal(&a->reduction, &b->reduction) && a->spelling == b->spelling &&
           spanning_equal(&a->spanning, &b->spanning);
}

bool broadcast_inputs(Graph *graph, const Node *node, Axes *axes)
{
    Shape shape = {0};
    for (int i = 0; i < node->inputs; i++) {
        const Node *next = node->input[i];
        const char *left = i == 1 ? node_label(node->input[0], "one side") : "one side";
        const char *right = node_label(next, "the other");
        Axes own;
        node_axes(next, &own);
        if (!axes_check_order(axes, left, &own, right, graph->error) ||
            !broadcast_or_fail(&shape, left, &next->shape, right, graph->error))
            return false;
        axes_broadcast(axes, &own);
    }
    return true;
}

static bool check_indexed(const Graph *graph, const Node *a, const Node *b)
{
    for (int i = 0; i < a->indexed_axes; i++)
        for (int k = 0; k < b->indexed_axes; k++)
            if (strcmp(axis_name(&a->indexed[i]), axis_name(&b->indexed[k])) == 0 &&
                !pairing_check_axis(graph->rules.pairing, &a->indexed[i], &b->indexed[k],
                                    graph->error))
                return false;
    return true;
}

bool check_broadcast_pairing(const Graph *graph, const Node *node)
{
    Axes axes[2];
    for (int later = 1; later < node->inputs; later++) {
        node_axes(node->input[later], &axes[1]);
        for (int earlier = 0; earlier < later; earlier++) {
            node_axes(node->input[earlier], &axes[0]);
            if (!pairing_check_broadcast(graph->rules.pairing, &axes[0], &axes[1], graph->error) ||
                !check_indexed(graph, node->input[earlier], node->input[later]))
                return false;
        }
    }
    return true;
}

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names != NULL;
}

static bool is_zero_or_one(const Node *node)
{
    const Term *term = node_term(node);
    return node->truth != TRUTH_NONE ||
           (term && term->kind == TERM_NUMBER && !term->literal.is_float &&
            (term->literal.real == 0 || term->literal.real == 1));
}

static Truth truth_of(const Node *node, const Term *term)
{
    static const char *const TESTS[] = {
        "<", "<=", ">", ">=", "==", "!=", "isnan", "isinf", "isfinite", NULL};
    static const char *const KEEPING[] = {"~",       "&",     "|",    "^",    "*",     "minimum",
                                          "maximum", "where", "abs",  "sign", "floor", "ceil",
                                          "trunc",   "round", "real", "imag", "conj",  NULL};
    if (term->kind != TERM_OPERATION)
        return term->dtype == DTYPE_BOOL ? TRUTH_BOOL : TRUTH_NONE;
    if (is_among(term->op->name, TESTS))
        return TRUTH_BOOL;
    bool is_kept = is_among(term->op->name, KEEPING);
    bool are_bools = is_kept || strcmp(term->op->name, "+") == 0;
    bool has_logical = false;
    /* The first of three inputs is where's condition. */
    for (int i = node->inputs == 3; i < node->inputs; i++) {
        is_kept &= is_zero_or_one(node->input[i]);
        are_bools &= node->input[i]->truth == TRUTH_BOOL;
        has_logical |= node->input[i]->truth == TRUTH_LOGICAL;
    }
    return are_bools ? TRUTH_BOOL : is_kept && has_logical ? TRUTH_LOGICAL : TRUTH_NONE;
}

static Meaning meaning_of(const Node *node, const Term *term)
{
    static const char *const SELECTING[] = {"where",      "minimum", "maximum",
                                            "_finite",    "_if_nan", "_if_posinf",
                                            "_if_neginf", "_widen",  NULL};
    static const char *const IN_SAME_UNITS[] = {"+", "-", "abs", "hypot", NULL};
    Likeness keeps = term->kind != TERM_OPERATION
                         ? (term->dtype == DTYPE_BOOL ? KEEPS_NOTHING : KEEPS_QUANTITY)
                     : is_among(term->op->name, SELECTING)     ? KEEPS_QUANTITY
                     : is_among(term->op->name, IN_SAME_UNITS) ? KEEPS_UNITS
                                                               : KEEPS_NOTHING;
    return (Meaning){keeps, .first = node->inputs == 3, .last = node->inputs - 1};
}

static bool infer(Graph *graph, Node *node, Axes *axes)
{
    const Term *term = node_term(node);
    node->truth = truth_of(node, term);
    node->meaning = meaning_of(node, term);
    node->is_difference |= term->kind == TERM_OPERATION && strcmp(term->op->name, "-") == 0;
    return broadcast_inputs(graph, node, axes);
}

/* The written count of such a shift, or -1. */
static double shift_count(const Node *node, const char *name)
{
    const Term *term = node_term(node);
    bool shifts = term && term->kind == TERM_OPERATION && strcmp(term->op->name, name) == 0;
    const Term *count = shifts ? node_term(node->input[1]) : NULL;
    return count && count->kind == TERM_NUMBER ? count->literal.real : -1;
}

/* Shifting left and back again has a point only where integers wrap, as in NumPy. */
static bool check_shifts(const Graph *graph, const Node *node)
{
    double right = shift_count(node, ">>");
    double left = right > 0 ? shift_count(node->input[0], "<<") : -1;
    return left <= 0 || left > right ||
           warnings_add(graph->rules.pairing->warnings, graph->error,
                        "(x << %.0f) >> %.0f drops no high bits and extends no sign, since "
                        "integers are exact; cast in between, as in int16(x << %.0f) >> %.0f, and "
                        "give --overflow wrap",
                        left, right, left, right);
}

static bool check(const Graph *graph, const Node *node)
{
    return check_broadcast_pairing(graph, node) && check_shifts(graph, node);
}

static Node *add_term(Graph *graph, Term term, Node *const *input, int inputs)
{
    static const Op OP = {"elementwise", infer, check, fused_equal, .is_fused = true};
    return graph_add(graph, &OP, input, inputs, &(Fused){.term = term}, sizeof(Fused));
}

Node *graph_number(Graph *graph, Literal literal)
{
    return add_term(graph, (Term){TERM_NUMBER, .literal = literal}, NULL, 0);
}

Node *graph_integer(Graph *graph, int64_t value)
{
    return graph_number(graph, literal_from_number(number_from_int(value)));
}

Node *graph_real(Graph *graph, double value)
{
    return graph_number(graph, (Literal){true, .real = value});
}

Node *graph_cast(Graph *graph, Node *node, DType dtype)
{
    return add_term(graph, (Term){TERM_CAST, .dtype = dtype}, &node, 1);
}

Node *graph_bool(Graph *graph, bool value)
{
    return graph_cast(graph, graph_integer(graph, value), DTYPE_BOOL);
}

/* The z of abs(z) if that is a transform, whose power spectrum needs no square root; else NULL.
 * Other arrays keep hypot's last bit, and its infinities. */
static Node *spectrum_under_abs(const Node *node)
{
    const Term *term = node_term(node);
    bool is_abs = term && term->kind == TERM_OPERATION && strcmp(term->op->name, "abs") == 0;
    const Term *inner = is_abs ? node_term(node->input[0]) : NULL;
    return inner && inner->kind == TERM_SPANNING ? node->input[0] : NULL;
}

static Node *squared_part(Graph *graph, const char *part, Node *z)
{
    Node *x = graph_unary(graph, part, z);
    return graph_binary(graph, "*", x, x);
}

Node *graph_apply(Graph *graph, const char *name, Node *const *input, int count)
{
    const Literal *literal[MAX_ARGUMENTS] = {0};
    bool all_numbers = true;
    for (int i = 0; i < count; i++) {
        if (!input[i])
            return NULL;
        const Term *term = node_term(input[i]);
        all_numbers &= term && term->kind == TERM_NUMBER;
        literal[i] = term ? &term->literal : NULL;
    }
    const Term *second = count == 2 ? node_term(input[1]) : NULL;
    bool squares =
        count == 2 && (strcmp(name, "*") == 0
                           ? input[0] == input[1]
                           : strcmp(name, "**") == 0 && second && second->kind == TERM_NUMBER &&
                                 !second->literal.is_complex && second->literal.real == 2);
    Node *z = squares ? spectrum_under_abs(input[0]) : NULL;
    if (z) {
        Node *real = squared_part(graph, "real", z);
        return graph_binary(graph, "+", real, real ? squared_part(graph, "imag", z) : NULL);
    }
    Literal folded;
    if (all_numbers && literal_apply(name, literal[0], literal[1], &folded))
        return graph_number(graph, folded);
    return add_term(graph, (Term){TERM_OPERATION, .op = operator_named(name, count)}, input, count);
}

Node *graph_binary(Graph *graph, const char *name, Node *a, Node *b)
{
    return graph_apply(graph, name, (Node *[]){a, b}, 2);
}

Node *graph_unary(Graph *graph, const char *name, Node *a)
{
    if (a && a->truth == TRUTH_LOGICAL && strcmp(name, "~") == 0)
        return graph_binary(graph, "^", a, graph_integer(graph, 1));
    return graph_apply(graph, name, &a, 1);
}

Node *graph_where(Graph *graph, Node *condition, Node *a, Node *b)
{
    return graph_apply(graph, "where", (Node *[]){condition, a, b}, 3);
}
