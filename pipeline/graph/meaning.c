#include "pipeline/graph/meaning.h"

#include "formats/cf/period.h"
#include "pipeline/graph/sense.h"

#include <stdlib.h>
#include <string.h>

/* Adds "lat: lon: mean" for the axes that have names. */
static bool add_method(Graph *graph, const Node *node, Sense *sense)
{
    const Node *input = node->input[node->meaning.first];
    Text text = {0};
    text_add(&text, sense->methods ? sense->methods : "");
    size_t before = text.length;
    for (int axis = 0; axis < input->shape.rank; axis++)
        if (node->meaning.axes >> axis & 1 && axis_name(&input->axis[axis]))
            text_printf(&text, "%s%s:", text.length ? " " : "", axis_name(&input->axis[axis]));
    bool done = true;
    if (text.length > before) {
        text_printf(&text, " %s", node->meaning.method);
        done =
            (sense->methods = arena_copy(&graph->arena, text.data, text.length + 1, graph->error));
    }
    done = done && (!text.failed || fail_no_memory(graph->error));
    text_free(&text);
    return done;
}

static void add_input(Provenance *provenance, const Metadata **input, const Metadata *variable)
{
    for (int i = 0; i < provenance->inputs; i++)
        if (input[i] == variable)
            return;
    if (variable && variable->files.count > 0)
        input[provenance->inputs++] = variable;
}

static bool list_inputs(Graph *graph, const Sense *sense, int nodes, Provenance *provenance)
{
    const Metadata **input = graph_allocate(graph, (size_t)(graph->operands + 1) * sizeof(void *));
    if (!input)
        return false;
    provenance->input = input;
    for (int round = 0; round < 2; round++) {
        provenance->like = provenance->inputs;
        for (int i = 0; i < nodes; i++)
            if (round == 0 ? sense[i].is_followed : sense[i].is_used)
                add_input(provenance, input, graph->node[i]->meaning.variable);
    }
    return true;
}

static bool has_axis_named(const Axis *axis, int count, const char *name, bool must_be_whole)
{
    for (int i = 0; i < count; i++)
        for (int k = 0; k < axis[i].dimensions; k++)
            if (strcmp(axis[i].dimension[k]->name, name) == 0 &&
                !(must_be_whole && axis[i].lost_coordinates))
                return true;
    return false;
}

/* Whether the result depends on a dimension of that name in any other way than by an index. */
static bool is_spanned(const Graph *graph, const Sense *sense, const Node *root, const char *name)
{
    bool found = has_axis_named(root->axis, root->shape.rank, name, false);
    for (int i = 0; !found && i <= root->number; i++) {
        const Node *node = graph->node[i];
        for (int k = 0; sense[i].is_used && k < node->inputs; k++) {
            const Node *input = node->input[k];
            bool indexes = node->indexed != input->indexed && node->inputs == 1 &&
                           has_axis_named(node->indexed, node->indexed_axes, name, true);
            found |= has_axis_named(input->axis, input->shape.rank, name, false) && !indexes &&
                     !has_axis_named(node->axis, node->shape.rank, name, true);
        }
    }
    return found;
}

static void add_once(Text *list, const Dimension *dimension)
{
    const Dimension *const *listed = (const void *)list->data;
    for (size_t i = 0; i < list->length / sizeof(void *); i++)
        if (listed[i] == dimension)
            return;
    text_add_bytes(list, (const void *)&dimension, sizeof(void *));
}

static void add_indexed(Text *list, const Node *node)
{
    for (int i = 0; i < node->indexed_axes; i++)
        for (int k = 0; k < node->indexed[i].dimensions; k++)
            add_once(list, node->indexed[i].dimension[k]);
    const Metadata *variable = node->meaning.variable;
    for (int axis = 0; variable && variable->sliced && axis < MAX_RANK; axis++)
        if (variable->unsliced[axis].name && dimension_is_dropped(&variable->unsliced[axis]))
            add_once(list, &variable->unsliced[axis]);
}

static bool list_indexed(Graph *graph, const Sense *sense, const Node *root, Provenance *provenance)
{
    Text list = {0};
    for (int i = 0; i <= root->number; i++)
        if (sense[i].is_used)
            add_indexed(&list, graph->node[i]);
    const Dimension **indexed =
        list.failed ? NULL : arena_copy(&graph->arena, list.data, list.length, graph->error);
    provenance->indexed = indexed;
    const char *judged = "";
    bool is_kept = false;
    for (size_t i = 0; indexed && i < list.length / sizeof(void *); i++) {
        if (strcmp(indexed[i]->name, judged) != 0)
            is_kept = !is_spanned(graph, sense, root, judged = indexed[i]->name);
        if (is_kept)
            indexed[provenance->indexed_dimensions++] = indexed[i];
    }
    bool done = list.failed ? fail_no_memory(graph->error) : indexed != NULL;
    text_free(&list);
    return done;
}

static void mark_used(const Graph *graph, const Node *root, Sense *sense)
{
    sense[root->number].is_used = sense[root->number].is_followed = true;
    for (int i = root->number; i >= 0; i--) {
        const Node *node = graph->node[i];
        const Meaning *meaning = &node->meaning;
        for (int k = 0; sense[i].is_used && k < node->inputs; k++) {
            Sense *input = &sense[node->input[k]->number];
            input->is_used = true;
            input->is_followed |= sense[i].is_followed && (meaning->keeps || meaning->method) &&
                                  k >= meaning->first && k <= meaning->last;
        }
    }
}

bool graph_describe_result(Graph *graph, const Node *root, Result *result)
{
    int nodes = root->number + 1;
    Sense *sense = allocate((size_t)nodes * sizeof *sense, graph->error);
    if (!sense)
        return false;
    mark_used(graph, root, sense);
    bool done = true;
    for (int i = 0; done && i < nodes; i++) {
        if (!sense[i].is_followed)
            continue;
        sense[i] = sense_derive(graph->node[i], sense);
        sense[i].is_used = sense[i].is_followed = true;
        done = !graph->node[i]->meaning.method || add_method(graph, graph->node[i], &sense[i]);
    }
    const Sense *own = &sense[root->number];
    Provenance *provenance = &result->provenance;
    *provenance = (Provenance){
        .keeps = own->variable ? own->keeps : KEEPS_NOTHING, own->methods, own->continues_methods};
    done = done && list_inputs(graph, sense, nodes, provenance) &&
           list_indexed(graph, sense, root, provenance);
    free(sense);
    const Pairing *pairing = graph->rules.pairing;
    for (int axis = 0; done && pairing && axis < result->axes.rank; axis++)
        done = axis_keep_period(&result->axes.axis[axis], pairing->memory, &graph->arena,
                                graph->error);
    return done;
}
