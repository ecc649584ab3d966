#include "pipeline/graph/fusion.h"

#include "pipeline/graph/planner.h"
#include "pipeline/graph/span_fit.h"

#include <stdlib.h>

/* An operand's value comes from a source. Every node that is met starts as one. */
typedef enum { ROLE_NONE, ROLE_OPERAND, ROLE_FUSED } Role;

typedef struct {
    Graph *graph;
    Fusion *fusion;
    int terms, operands, reductions, spannings;
    const Node *spanning[MAX_SPANNINGS + 1];
    int waiting;
    int stack[MAX_GRAPH_NODES];
    uint8_t role[MAX_GRAPH_NODES];
    bool is_broadcast[MAX_GRAPH_NODES]; /* itself, or through elementwise work on it */
    Node *rewritten[MAX_GRAPH_NODES];
    int term[MAX_GRAPH_NODES]; /* counted from 1 */
} Fuser;

static Node *resolve(Fuser *self, Node *node)
{
    Node **rewritten = &self->rewritten[node->number];
    if (!*rewritten)
        *rewritten = node->op->rewrite ? node->op->rewrite(self->graph, node) : node;
    return *rewritten;
}

static TermKind kind_of(const Node *node)
{
    return node->op->is_fused ? node_term(node)->kind : TERM_OPERAND;
}

/* A root is computed even if it is kept, since its type may differ from its temporary's. */
static void meet(Fuser *self, const Node *node, bool is_root)
{
    if (self->role[node->number] != ROLE_NONE)
        return;
    bool is_number = kind_of(node) == TERM_NUMBER;
    self->role[node->number] = is_number ? ROLE_FUSED : ROLE_OPERAND;
    self->terms++;
    self->operands += !is_number;
    if (node->op->is_fused && !is_number && (is_root || !node->is_kept))
        self->stack[self->waiting++] = node->number;
}

static bool has_room_for(Fuser *self, const Node *node)
{
    int operands = self->operands - 1;
    for (int i = 0; i < node->inputs; i++) {
        const Node *input = resolve(self, node->input[i]);
        operands += self->role[input->number] == ROLE_NONE && kind_of(input) != TERM_NUMBER;
    }
    return operands <= MAX_OPERANDS && self->terms + node->inputs <= MAX_TERMS &&
           self->reductions + (kind_of(node) == TERM_REDUCTION) <= MAX_REDUCTIONS;
}

/* A broadcast one would be computed again for each repeat, so it is left to an earlier stage. */
static bool admit_spanning(Fuser *self, const Node *node)
{
    self->spanning[self->spannings] = node;
    bool fits = !self->is_broadcast[node->number] &&
                spans_fit(self->graph, self->spanning, self->spannings + 1);
    self->spannings += fits;
    return fits;
}

/* Fuses from the roots down: all that can be, or if it `is_bounded` only as much as fits. */
static bool choose_roles(Fuser *self, Node *const *root, int roots, bool is_bounded)
{
    memset(self->role, ROLE_NONE, (size_t)self->graph->nodes);
    self->terms = self->operands = self->reductions = self->spannings = 0;
    for (int i = 0; i < roots; i++) {
        if (!resolve(self, root[i]))
            return false;
        meet(self, resolve(self, root[i]), true);
    }
    while (self->waiting > 0) {
        const Node *node = self->graph->node[self->stack[--self->waiting]];
        for (int i = 0; i < node->inputs; i++)
            if (!resolve(self, node->input[i]))
                return false;
        bool is_cut = is_bounded && !has_room_for(self, node);
        /* A plain number would gain a type in a temporary, and change that of the result. */
        if (is_cut && node->shape.rank == 0)
            return graph_fail(self->graph, ERROR_USAGE,
                              "a number can be made of at most %d reductions, %d arrays and %d "
                              "terms; give them keepdims=True",
                              MAX_REDUCTIONS, MAX_OPERANDS, MAX_TERMS) ||
                   script_point_at(self->graph->rules.script, node->column, self->graph->error);
        if (is_cut || (kind_of(node) == TERM_SPANNING && !admit_spanning(self, node)))
            continue;
        self->role[node->number] = ROLE_FUSED;
        self->operands--;
        self->reductions += kind_of(node) == TERM_REDUCTION;
        for (int i = 0; i < node->inputs; i++)
            meet(self, resolve(self, node->input[i]), false);
    }
    return true;
}

static void mark_broadcast(Fuser *self, const Node *node)
{
    if (self->role[node->number] == ROLE_FUSED && !self->is_broadcast[node->number]) {
        self->is_broadcast[node->number] = true;
        self->stack[self->waiting++] = node->number;
    }
}

/* Marks the fused nodes that are broadcast. Returns whether a spanning one is among them. */
static bool find_broadcasts(Fuser *self)
{
    for (int i = 0; self->spannings > 0 && i < self->graph->nodes; i++) {
        const Node *node = self->graph->node[i];
        if (self->role[i] != ROLE_FUSED || kind_of(node) == TERM_SPANNING)
            continue;
        const Node *whole = kind_of(node) == TERM_REDUCTION ? node->input[0] : node;
        for (int k = 0; k < node->inputs; k++)
            if (!shape_equal(&resolve(self, node->input[k])->shape, &whole->shape))
                mark_broadcast(self, resolve(self, node->input[k]));
    }
    bool found = false;
    while (self->waiting > 0) {
        const Node *node = self->graph->node[self->stack[--self->waiting]];
        TermKind kind = kind_of(node);
        found |= kind == TERM_SPANNING;
        for (int k = 0; kind != TERM_SPANNING && kind != TERM_REDUCTION && k < node->inputs; k++)
            mark_broadcast(self, resolve(self, node->input[k]));
    }
    return found;
}

static bool is_within_limits(const Fuser *self)
{
    return self->terms <= MAX_TERMS && self->operands <= MAX_OPERANDS &&
           self->reductions <= MAX_REDUCTIONS;
}

static bool settle_roles(Fuser *self, Node *const *root, int roots)
{
    do {
        /* Only what was found of spanning nodes carries over, since more may now be fused. */
        for (int i = 0; i < self->graph->nodes; i++)
            self->is_broadcast[i] &= kind_of(self->graph->node[i]) == TERM_SPANNING;
        if (!choose_roles(self, root, roots, false) ||
            (!is_within_limits(self) && !choose_roles(self, root, roots, true)))
            return false;
    } while (find_broadcasts(self));
    return true;
}

static int add_term(Fuser *self, const Node *node, Term term)
{
    Formula *formula = &self->fusion->formula;
    term.column = node->column;
    formula->term[formula->terms] = term;
    self->term[node->number] = ++formula->terms;
    return formula->terms - 1;
}

/* Parts name reductions by their numbers, so this order, depth first, must stay. */
static int emit(Fuser *self, Node *original)
{
    const Node *node = resolve(self, original);
    if (self->term[node->number] > 0)
        return self->term[node->number] - 1;
    const Fused *fused = node->parameters;
    int argument[MAX_ARGUMENTS] = {0};
    for (int i = 0; i < node->inputs; i++)
        argument[i] = emit(self, node->input[i]);
    Formula *formula = &self->fusion->formula;
    int number = add_term(self, node, fused->term);
    Term *term = &formula->term[number];
    term->arguments = node->inputs;
    memcpy(term->argument, argument, sizeof argument);
    if (term->kind == TERM_REDUCTION) {
        term->number = formula->reductions++;
        formula->reduction[term->number] = fused->reduction;
        formula->reduction[term->number].term = number;
    } else if (term->kind == TERM_SPANNING) {
        term->number = formula->spannings++;
        formula->spanning[term->number] = fused->spanning;
        formula->spanning[term->number].term = number;
    }
    return number;
}

static bool add_operands(Fuser *self, Planner *planner)
{
    Fusion *fusion = self->fusion;
    for (int i = 0, nodes = self->graph->nodes; i < nodes; i++) {
        Node *node = self->graph->node[i];
        if (self->role[i] != ROLE_OPERAND)
            continue;
        if (!(fusion->operand[fusion->operands] = planner_input(planner, node)))
            return false;
        add_term(self, node, (Term){TERM_OPERAND, .number = fusion->operands++});
    }
    return true;
}

bool fuse(Planner *planner, Node *const *root, int roots, Fusion *fusion)
{
    Fuser *self = allocate(sizeof *self, planner->graph->error);
    if (!self)
        return false;
    self->graph = planner->graph;
    self->fusion = fusion;
    fusion->formula.script = self->graph->rules.script;
    bool done = settle_roles(self, root, roots) && add_operands(self, planner);
    for (int i = 0; done && i < roots; i++)
        fusion->root[i] = emit(self, root[i]);
    free(self);
    return done;
}

bool fusion_measure(Graph *graph, Node *const *root, int roots, FusionSize *size)
{
    Fuser *self = allocate(sizeof *self, graph->error);
    if (!self)
        return false;
    self->graph = graph;
    bool done = choose_roles(self, root, roots, false);
    *size = (FusionSize){self->operands, self->reductions, 0, is_within_limits(self)};
    for (int i = 0; i < graph->nodes; i++)
        size->spannings += self->role[i] != ROLE_NONE && kind_of(graph->node[i]) == TERM_SPANNING;
    free(self);
    return done;
}
