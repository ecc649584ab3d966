#include "pipeline/graph/meaning.h"

#include "formats/cf/period.h"
#include "formats/cf/units.h"
#include "pipeline/ops/ops.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* What is known of a node's values. */
typedef struct {
    Likeness keeps;
    const Metadata *variable; /* the first that they are like; NULL for a number, which suits any */
    bool is_difference;       /* so that kelvins and degrees Celsius are the same */
    bool continues_methods;
    const char *methods;       /* NULL for none */
    bool is_used, is_followed; /* by the result; and for what it says of itself */
} Sense;

static UnitsRelation relate(const Sense *a, const Sense *b)
{
    Units units[] = {metadata_units(a->variable), metadata_units(b->variable)};
    return !units[0].name[0] != !units[1].name[0] ? UNITS_UNKNOWN
                                                  : units_compare(&units[0], &units[1], NULL);
}

static bool is_number(const Sense *sense)
{
    return sense->keeps && !sense->variable;
}

static bool have_same_methods(const Sense *a, const Sense *b)
{
    return a->continues_methods == b->continues_methods &&
           strcmp(a->methods ? a->methods : "", b->methods ? b->methods : "") == 0;
}

/* What is true of both. */
static Sense mix(Sense a, const Sense *b)
{
    if (is_number(&a) || is_number(b))
        return is_number(&a) ? *b : a;
    if (!have_same_methods(&a, b)) {
        a.methods = NULL;
        a.continues_methods = false;
    }
    bool are_alike = a.keeps && b->keeps && relate(&a, b) == UNITS_SAME;
    a.keeps = !are_alike ? KEEPS_NOTHING : a.keeps < b->keeps ? a.keeps : b->keeps;
    a.is_difference &= b->is_difference;
    return a;
}

static bool is_operator(const Node *node, const char *name)
{
    const Term *term = node_term(node);
    return term && term->kind == TERM_OPERATION && node->inputs == 2 &&
           strcmp(term->op->name, name) == 0;
}

static Sense derive(const Node *node, const Sense *all)
{
    const Meaning *meaning = &node->meaning;
    if (node->inputs == 0 || (!meaning->keeps && !meaning->method))
        return (Sense){meaning->keeps, meaning->variable,
                       .continues_methods = meaning->variable != NULL};
    Sense sense = all[node->input[meaning->first]->number];
    bool has_number = is_number(&sense);
    for (int i = meaning->first + 1; i <= meaning->last; i++) {
        has_number |= is_number(&all[node->input[i]->number]);
        sense = mix(sense, &all[node->input[i]->number]);
    }
    if (meaning->keeps == KEEPS_QUANTITY)
        return sense;
    /* t - 273.15 is in other units, and so is the difference of two dates. */
    Units units = sense.variable ? metadata_units(sense.variable) : (Units){0};
    if (has_number || units_are_dates(&units))
        sense.keeps = KEEPS_NOTHING;
    sense.keeps = sense.keeps < meaning->keeps ? sense.keeps : meaning->keeps;
    sense.is_difference |=
        meaning->method || (is_operator(node, "-") && !all[node->input[1]->number].is_difference);
    if (!meaning->method) {
        sense.methods = NULL;
        sense.continues_methods = false;
    }
    return sense;
}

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
        sense[i] = derive(graph->node[i], sense);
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
    while (*name && !is_operator(node, *name))
        name++;
    return *name != NULL;
}

static bool check_pair(const Graph *graph, int nodes, const Sense *a, const Sense *b)
{
    if (!a->keeps || !b->keeps || !a->variable || !b->variable)
        return true;
    UnitsRelation relation = relate(a, b);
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

bool graph_check_units(const Graph *graph, int nodes)
{
    if (!graph->rules.pairing)
        return true;
    Sense *sense = allocate((size_t)(nodes + 1) * sizeof *sense, graph->error);
    bool done = sense != NULL;
    for (int i = 0; done && i < nodes; i++) {
        const Node *node = graph->node[i];
        sense[i] = derive(node, sense);
        done = !needs_like_units(node) || check_pair(graph, nodes, &sense[node->input[0]->number],
                                                     &sense[node->input[1]->number]);
    }
    free(sense);
    return done;
}
