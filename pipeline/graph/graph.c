#include "pipeline/graph/op.h"
#include "pipeline/pass/shapes.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Graph *graph_open(const Rules *rules, Source *const *operand, int operands, Error *error)
{
    Graph *graph = allocate(sizeof *graph, error);
    if (graph) {
        graph->rules = *rules;
        graph->error = error;
        graph->operand = operand;
        graph->operands = operands;
    }
    return graph;
}

void *graph_allocate(Graph *graph, size_t bytes)
{
    return arena_allocate(&graph->arena, bytes, graph->error);
}

void *graph_fail(Graph *graph, ErrorKind kind, const char *format, ...)
{
    char message[sizeof graph->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    error_set(graph->error, kind, "%s", message);
    return NULL;
}

bool graph_check_rank(Graph *graph, int rank)
{
    return rank <= MAX_RANK ||
           graph_fail(graph, ERROR_DATA, "an array has at most %d axes", MAX_RANK);
}

bool graph_require_seekable(Graph *graph, Source *source)
{
    if (!source->sequential)
        return true;
    graph->is_stale = source_spool(source, graph->error);
    return false;
}

bool graph_require_shape(Graph *graph, const Node *node)
{
    if (!has_unknown_length(&node->shape))
        return true;
    for (int i = 0; i < graph->operands; i++)
        if (!source_learn_length(graph->operand[i], graph->error))
            return false;
    graph->is_stale = true;
    return false;
}

static bool is_equal(const Node *a, const Node *b)
{
    if (a->op != b->op || a->inputs != b->inputs || a->parameter_bytes != b->parameter_bytes)
        return false;
    for (int i = 0; i < a->inputs; i++)
        if (a->input[i] != b->input[i])
            return false;
    return a->op->equal ? a->op->equal(a->parameters, b->parameters)
                        : !a->parameter_bytes ||
                              memcmp(a->parameters, b->parameters, a->parameter_bytes) == 0;
}

static bool describe(Graph *graph, Node *node)
{
    Axes axes;
    axes.rank = 0;
    for (int i = 0; i < node->inputs && node->indexed_axes == 0; i++) {
        node->indexed = node->input[i]->indexed;
        node->indexed_axes = node->input[i]->indexed_axes;
    }
    for (int i = 0; i < node->inputs; i++)
        node->is_difference |= node->input[i]->is_difference;
    if (!node->op->infer(graph, node, &axes))
        return false;
    node->shape.rank = axes.rank;
    for (int axis = 0; axis < axes.rank; axis++)
        node->shape.dim[axis] = axes.axis[axis].extent;
    node->axis =
        arena_copy(&graph->arena, axes.axis, (size_t)axes.rank * sizeof(Axis), graph->error);
    return node->axis && shape_check(&node->shape, "the result", graph->error);
}

Node *graph_add(Graph *graph, const Op *op, Node *const *input, int inputs, const void *parameters,
                size_t parameter_bytes)
{
    int first_candidate = 0;
    for (int i = 0; i < inputs; i++) {
        if (!input[i] || (!op->is_fused && !graph_require_shape(graph, input[i])))
            return NULL;
        first_candidate = input[i]->number > first_candidate ? input[i]->number : first_candidate;
    }
    Node wanted = {op,         graph->nodes,    graph->column, inputs, (Node **)input,
                   parameters, parameter_bytes, .label = NULL};
    for (int i = first_candidate; i < graph->nodes; i++)
        if (is_equal(graph->node[i], &wanted))
            return graph->node[i];
    if (graph->nodes == MAX_GRAPH_NODES)
        return graph_fail(graph, ERROR_USAGE, "a formula has at most %d terms", MAX_GRAPH_NODES);
    Arena *arena = &graph->arena;
    Node *node = arena_copy(arena, &wanted, sizeof wanted, graph->error);
    if (!node ||
        !(node->input = arena_copy(arena, input, (size_t)inputs * sizeof(Node *), graph->error)) ||
        !(node->parameters = arena_copy(arena, parameters, parameter_bytes, graph->error)) ||
        !describe(graph, node))
        return NULL;
    return graph->node[graph->nodes++] = node;
}

const bool *graph_nodes_behind(Graph *graph, const Node *node)
{
    bool *behind = graph_allocate(graph, (size_t)node->number + 1);
    if (!behind)
        return NULL;
    behind[node->number] = true;
    for (int i = node->number; i >= 0; i--)
        for (int k = 0; behind[i] && k < graph->node[i]->inputs; k++)
            behind[graph->node[i]->input[k]->number] = true;
    return behind;
}

bool graph_check_pairing(const Graph *graph, int nodes)
{
    for (int i = 0; graph->rules.pairing && i < nodes; i++) {
        const Node *node = graph->node[i];
        if (node->op->check_pairing && !node->op->check_pairing(graph, node))
            return false;
    }
    return true;
}

void graph_close(Graph *graph)
{
    if (graph)
        arena_free(&graph->arena);
    free(graph);
}

const Term *node_term(const Node *node)
{
    return node->op->is_fused ? &((const Fused *)node->parameters)->term : NULL;
}

bool node_is_elementwise(const Node *node)
{
    const Term *term = node_term(node);
    return term && (term->kind == TERM_OPERATION || term->kind == TERM_CAST);
}

bool node_is_operator(const Node *node, const char *name)
{
    const Term *term = node_term(node);
    return term && term->kind == TERM_OPERATION && node->inputs == 2 &&
           strcmp(term->op->name, name) == 0;
}

void node_axes(const Node *node, Axes *axes)
{
    axes->rank = node->shape.rank;
    memcpy(axes->axis, node->axis, (size_t)axes->rank * sizeof(Axis));
}

const char *node_label(const Node *node, const char *otherwise)
{
    return node->label ? node->label : otherwise;
}
