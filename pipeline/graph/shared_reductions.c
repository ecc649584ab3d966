#include "pipeline/graph/shared_reductions.h"

#include "core/sizes.h"
#include "pipeline/graph/op.h"

#include <stdlib.h>

/* A stage stores little if that is at most one part in so many of what a reduction takes in. */
enum { LITTLE = 16 };

/* The stages that would compute a node, each known by its root. */
typedef struct {
    const Node *first;
    bool has_others;
    bool has_inner;  /* one that writes a temporary, and so shares no passes with an output */
    int64_t largest; /* the most elements that any of them stores */
    bool transforms; /* a spanning node lies behind it */
} Owners;

static void add_owners(Owners *owners, Owners more)
{
    owners->has_others |= more.has_others || (owners->first && owners->first != more.first);
    owners->first = owners->first ? owners->first : more.first;
    owners->has_inner |= more.has_inner;
    owners->largest = max64(owners->largest, more.largest);
}

static Owners own_stage(const Node *node, bool is_inner)
{
    return (Owners){node, .has_inner = is_inner, .largest = shape_elements(&node->shape)};
}

static const Fused *fused_of(const Node *node, TermKind kind)
{
    const Fused *fused = node->op->is_fused ? node->parameters : NULL;
    return fused && fused->term.kind == kind ? fused : NULL;
}

/* A plain number would gain a type in a temporary. Outputs share reductions by themselves, unless
 * those need a transform. */
static bool is_worth_keeping(const Node *node, const Owners *owners)
{
    const Fused *fused = fused_of(node, TERM_REDUCTION);
    return fused && !fused->reduction.is_plain && owners->has_others &&
           (owners->has_inner || owners->transforms) &&
           max64(owners->largest, shape_elements(&node->shape)) <=
               shape_elements(&node->input[0]->shape) / LITTLE;
}

bool keep_shared_reductions(Graph *graph, Node *const *root, int roots)
{
    Owners *owners = allocate((size_t)graph->nodes * sizeof *owners, graph->error);
    if (!owners)
        return false;
    for (int i = 0; i < graph->nodes; i++) {
        const Node *node = graph->node[i];
        owners[i].transforms = fused_of(node, TERM_SPANNING) != NULL;
        for (int k = 0; node->op->is_fused && k < node->inputs; k++)
            owners[i].transforms |= owners[node->input[k]->number].transforms;
    }
    for (int i = 0; i < roots; i++)
        add_owners(&owners[root[i]->number], own_stage(root[i], false));
    for (int i = graph->nodes - 1; i >= 0; i--) {
        Node *node = graph->node[i];
        node->is_kept = node->is_precomputed || is_worth_keeping(node, &owners[i]);
        Owners own = node->is_kept ? own_stage(node, true) : owners[i];
        for (int k = 0; owners[i].first && k < node->inputs; k++)
            add_owners(&owners[node->input[k]->number],
                       node->op->is_fused ? own : own_stage(node->input[k], true));
    }
    free(owners);
    return true;
}
