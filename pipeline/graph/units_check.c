#include "pipeline/graph/units_check.h"

#include "pipeline/graph/op.h"
#include "pipeline/graph/sense.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_temperature(const Sense *sense)
{
    Units units = metadata_units(sense->variable);
    return units_compare(&units, &(Units){.name = "K"}, NULL) == UNITS_SAME ||
           units_compare(&units, &(Units){.name = "degC"}, NULL) == UNITS_SAME;
}

/* As in k - c - 273.15. */
static bool converts_temperatures(const Graph *graph, int nodes)
{
    for (int i = 0; i < nodes; i++) {
        const Term *term = node_term(graph->node[i]);
        if (term && term->kind == TERM_NUMBER && fabs(fabs(term->literal.real) - 273) < 1)
            return true;
    }
    return false;
}

static bool needs_like_units(const Node *node)
{
    static const char *const NAMES[] = {
        "+", "-", "<", "<=", ">", ">=", "==", "!=", "minimum", "maximum", NULL};
    const char *const *name = NAMES;
    while (*name && !node_is_operator(node, *name))
        name++;
    return *name != NULL;
}

static bool check_pair(const Graph *graph, int nodes, const Sense *a, const Sense *b)
{
    if (!a->keeps || !b->keeps || !a->variable || !b->variable)
        return true;
    UnitsRelation relation = sense_relate(a, b);
    bool are_temperatures = is_temperature(a) && is_temperature(b);
    if ((relation != UNITS_CONVERTIBLE && relation != UNITS_UNLIKE) ||
        (are_temperatures &&
         (a->is_difference || b->is_difference || converts_temperatures(graph, nodes))))
        return true;
    return warnings_add(graph->rules.pairing->warnings, graph->error,
                        "%s is in %s and %s is in %s, but they are added or compared as they are; "
                        "convert one%s %s",
                        a->variable->label, text_string(&a->variable->units), b->variable->label,
                        text_string(&b->variable->units), are_temperatures ? " by 273.15" : "",
                        graph->rules.script->is_internal
                            ? "with eval first"
                            : "in the formula, or multiply it by 1 if that is meant");
}

static bool check_angle(const Graph *graph, const Node *node, const Sense *senses)
{
    const Term *term = node_term(node);
    const char *name = term && term->kind == TERM_OPERATION ? term->op->name : "";
    if (strcmp(name, "sin") != 0 && strcmp(name, "cos") != 0 && strcmp(name, "tan") != 0)
        return true;
    const Sense *angle = &senses[node->input[0]->number];
    const Metadata *variable = angle->keeps ? angle->variable : NULL;
    Units units = variable ? metadata_units(variable) : (Units){0};
    return !(node->input[0]->is_degrees || units_are_degrees(&units)) ||
           warnings_add(graph->rules.pairing->warnings, graph->error,
                        "%s is in degrees, but %s takes radians; put deg2rad() around it, or "
                        "multiply it by 1 if that is meant",
                        variable ? variable->label : "a coordinate", name);
}

bool graph_check_units(const Graph *graph, int nodes)
{
    if (!graph->rules.pairing)
        return true;
    Sense *sense = allocate((size_t)(nodes + 1) * sizeof *sense, graph->error);
    bool done = sense != NULL;
    for (int i = 0; done && i < nodes; i++) {
        const Node *node = graph->node[i];
        sense[i] = sense_derive(node, sense);
        done = !needs_like_units(node) ? check_angle(graph, node, sense)
                                       : check_pair(graph, nodes, &sense[node->input[0]->number],
                                                    &sense[node->input[1]->number]);
    }
    free(sense);
    return done;
}
