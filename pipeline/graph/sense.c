#include "pipeline/graph/sense.h"

#include "pipeline/graph/op.h"

#include <string.h>

UnitsRelation sense_relate(const Sense *a, const Sense *b)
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
    bool are_alike = a.keeps && b->keeps && sense_relate(&a, b) == UNITS_SAME;
    a.keeps = !are_alike ? KEEPS_NOTHING : a.keeps < b->keeps ? a.keeps : b->keeps;
    a.is_difference &= b->is_difference;
    return a;
}

Sense sense_derive(const Node *node, const Sense *all)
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
    sense.is_difference |= meaning->method || (node_is_operator(node, "-") &&
                                               !all[node->input[1]->number].is_difference);
    if (!meaning->method) {
        sense.methods = NULL;
        sense.continues_methods = false;
    }
    return sense;
}
