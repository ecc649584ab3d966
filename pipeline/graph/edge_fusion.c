#include "pipeline/graph/edge_fusion.h"

#include "pipeline/graph/planner.h"

/* These bound the stack, and the time spent on nodes that are given up and then met again. */
enum { MOST_NODES = 128, MOST_VISITS = 16 * MOST_NODES };

typedef struct {
    Node *node;
    bool is_operand;
    int argument[MAX_ARGUMENTS]; /* earlier members */
} Member;

/* Elementwise work and its operands, each after those that it uses. */
typedef struct {
    Graph *graph;
    bool is_load; /* else its root is that of the stage */
    int members, visits;
    Member member[MOST_NODES];
} Region;

/* What gather returns in place of a member's number. */
enum { FAILED = -1, TOO_LARGE = -2, PLAIN_NUMBER = -3 };

static int find(const Region *region, const Node *node)
{
    for (int i = 0; i < region->members; i++)
        if (region->member[i].node == node)
            return i;
    return -1;
}

static int add(Region *region, Member member)
{
    if (region->members == MOST_NODES)
        return TOO_LARGE;
    region->member[region->members] = member;
    return region->members++;
}

/* A plain number such as mean(x) would gain a type in a temporary, and change that of the result.
 * So the first node above it that has a type becomes an operand. */
static int gather(Region *region, Node *node, int depth)
{
    if (node->op->rewrite && !(node = node->op->rewrite(region->graph, node)))
        return FAILED;
    int known = find(region, node);
    if (known >= 0)
        return known;
    if (depth == MOST_NODES || ++region->visits > MOST_VISITS)
        return TOO_LARGE;
    const Fused *fused = node->op->is_fused ? node->parameters : NULL;
    TermKind kind = fused ? fused->term.kind : TERM_OPERAND;
    if (kind == TERM_REDUCTION && fused->reduction.is_plain)
        return PLAIN_NUMBER;
    if ((kind != TERM_NUMBER && kind != TERM_OPERATION && kind != TERM_CAST) ||
        (node->is_kept && (depth > 0 || region->is_load)))
        return add(region, (Member){node, true, {0}});
    Member member = {node, false, {0}};
    int before = region->members;
    for (int i = 0; i < node->inputs; i++) {
        int found = member.argument[i] = gather(region, node->input[i], depth + 1);
        if (found == PLAIN_NUMBER && (node->shape.rank > 0 || kind == TERM_CAST)) {
            region->members = before;
            return add(region, (Member){node, true, {0}});
        }
        if (found < 0)
            return found;
    }
    return add(region, member);
}

/* What cannot be fused is left as one operand. */
static bool gather_region(Region *region, Graph *graph, Node *root, int most_operands)
{
    region->graph = graph;
    region->members = region->visits = 0;
    int found = gather(region, root, 0);
    int operands = 0;
    for (int i = 0; i < region->members; i++)
        operands += region->member[i].is_operand;
    if (found < 0 || operands > most_operands) {
        region->members = 0;
        add(region, (Member){root, true, {0}});
    }
    return found != FAILED;
}

static int add_term(Formula *formula, Term term, const Node *node)
{
    term.column = node->column;
    formula->term[formula->terms] = term;
    return formula->terms++;
}

static bool write_formula(Planner *planner, const Region *region, const Node *producer,
                          Fusion *fusion)
{
    Formula *formula = &fusion->formula;
    formula->script = planner->graph->rules.script;
    int term[MOST_NODES] = {0};
    if (producer)
        add_term(formula, (Term){TERM_OPERAND, .number = fusion->operands++}, producer);
    for (int i = 0; i < region->members; i++) {
        Node *node = region->member[i].node;
        if (!region->member[i].is_operand || node == producer)
            continue;
        if (!graph_require_shape(planner->graph, node) ||
            !(fusion->operand[fusion->operands] = planner_input(planner, node)))
            return false;
        fusion->node[fusion->operands] = node;
        term[i] = add_term(formula, (Term){TERM_OPERAND, .number = fusion->operands++}, node);
    }
    for (int i = 0; i < region->members; i++) {
        const Member *member = &region->member[i];
        if (member->is_operand)
            continue;
        Term own = *node_term(member->node);
        for (own.arguments = 0; own.arguments < member->node->inputs; own.arguments++)
            own.argument[own.arguments] = term[member->argument[own.arguments]];
        term[i] = add_term(formula, own, member->node);
    }
    fusion->root[0] = formula->terms - 1;
    return true;
}

bool fuse_load(Planner *planner, Node *node, Fusion *fusion)
{
    Region *region = graph_allocate(planner->graph, sizeof *region);
    if (region)
        region->is_load = true;
    return region && gather_region(region, planner->graph, node, MOST_LOAD_OPERANDS) &&
           write_formula(planner, region, NULL, fusion);
}

/* Whether something outside the region uses a member, or what the region makes of it, and so would
 * have it computed again. One such user of the root is the one that has asked for it. */
static bool is_needed_elsewhere(const Region *region, int number)
{
    bool depends[MOST_NODES] = {0};
    depends[number] = true;
    for (int i = number + 1; i < region->members; i++)
        for (int k = 0; !region->member[i].is_operand && k < region->member[i].node->inputs; k++)
            depends[i] |= depends[region->member[i].argument[k]];
    int users_of_root = 0;
    for (int i = region->member[number].node->number + 1; i < region->graph->nodes; i++) {
        const Node *user = region->graph->node[i];
        int own = find(region, user);
        for (int k = 0; (own < 0 || region->member[own].is_operand) && k < user->inputs; k++) {
            int used = find(region, user->input[k]);
            if (used >= 0 && depends[used] && (used < region->members - 1 || users_of_root++ > 0))
                return true;
        }
    }
    return false;
}

Node *find_producer(Graph *graph, Node *node)
{
    bool is_possible = false;
    for (int i = 0; (node->op->is_fused || node->op->rewrite) && i < node->number; i++)
        is_possible |= graph->node[i]->op->fuses_store;
    if (!is_possible)
        return node;
    Region *region = graph_allocate(graph, sizeof *region);
    if (!region || !gather_region(region, graph, node, 1 + MOST_STORE_OPERANDS))
        return NULL;
    for (int i = 0; i < region->members; i++) {
        Node *own = region->member[i].node;
        if (own->op->fuses_store && shape_equal(&own->shape, &node->shape) &&
            !is_needed_elsewhere(region, i))
            return own;
    }
    return node;
}

bool fuse_store(Planner *planner, Node *node, const Node *producer, Fusion *fusion)
{
    Region *region = graph_allocate(planner->graph, sizeof *region);
    return region && gather_region(region, planner->graph, node, 1 + MOST_STORE_OPERANDS) &&
           write_formula(planner, region, producer, fusion);
}

Edge fusion_edge(const Fusion *fusion, int first_source)
{
    Edge edge = {.formula = &fusion->formula};
    for (int i = first_source; i < fusion->operands; i++)
        edge.source[edge.sources++] = fusion->operand[i];
    return edge;
}
