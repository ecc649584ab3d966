#include "pipeline/formula/named_axes.h"

#include "core/sizes.h"

#include <stdio.h>

/* Whether the function's parameter with that number is among the words, which end in a space. */
static bool parameter_is(const Function *function, int number, const char *words)
{
    const char *name = function->parameters;
    for (; *name && (*name == '*' || number-- > 0); name += strspn(name, "= "))
        name += strcspn(name, "= ");
    size_t length = strcspn(name, "= ");
    for (const char *word = words; *word; word += strcspn(word, " ") + 1)
        if (strncmp(word, name, length) == 0 && word[length] == ' ')
            return true;
    return false;
}

/* The first item of the value that ends with item number `last`. */
static int start_of_value(const Syntax *syntax, int last)
{
    int first = last;
    for (int due = syntax_item(syntax, last)->count; due > 0;)
        due += syntax_item(syntax, --first)->count - 1;
    return first;
}

static void add_written_axes(const Syntax *syntax, int last, bool takes_numbers, Text *axes)
{
    const Item *item = syntax_item(syntax, last);
    bool is_negated =
        item->kind == ITEM_CALL && item->count == 1 && strcmp(item->function.name, "-") == 0;
    const Item *number = is_negated ? syntax_item(syntax, last - 1) : item;
    NamedAxis axis = {AXIS_BY_NAME, item->object.text, item->object.length, 0};
    if (item->kind == ITEM_OBJECT && item->object.kind == OBJECT_TEXT) {
        text_add_bytes(axes, &axis, sizeof axis);
    } else if (item->kind == ITEM_OBJECT) {
        for (int i = 0, end = last - 1; i < item->count; i++, end = start_of_value(syntax, end) - 1)
            add_written_axes(syntax, end, takes_numbers, axes);
    } else if (item->kind == ITEM_LOAD) {
        for (int i = 1; i < last; i++) {
            const Item *store = syntax_item(syntax, i);
            if (store->kind == ITEM_STORE && store->count == 1 && store->variable == item->variable)
                add_written_axes(syntax, i - 1, takes_numbers, axes);
        }
    } else if (takes_numbers && number->kind == ITEM_NUMBER && number->literal.real <= MAX_RANK) {
        axis = (NamedAxis){AXIS_BY_NUMBER,
                           .number = (int)number->literal.real * (is_negated ? -1 : 1)};
        text_add_bytes(axes, &axis, sizeof axis);
    }
}

void syntax_add_named_axes(const Syntax *syntax, Text *axes)
{
    for (int at = 0; at < syntax_items(syntax); at++) {
        const Item *call = syntax_item(syntax, at);
        if (call->kind != ITEM_CALL)
            continue;
        size_t before = axes->length;
        bool has_periods = false;
        for (int i = call->count - 1, end = at - 1; i >= 0;
             i--, end = start_of_value(syntax, end) - 1) {
            bool is_axis = parameter_is(&call->function, call->parameter[i], "axis axes ");
            if (is_axis || parameter_is(&call->function, call->parameter[i], "by "))
                add_written_axes(syntax, end, is_axis, axes);
            has_periods |= parameter_is(&call->function, call->parameter[i], "every ");
        }
        if (has_periods && axes->length == before)
            text_add_bytes(axes, &(NamedAxis){.kind = AXIS_OF_DATES}, sizeof(NamedAxis));
    }
    bool has_none = axes->length == 0;
    for (int at = 0; has_none && at < syntax_items(syntax); at++) {
        const Item *call = syntax_item(syntax, at);
        if (call->kind == ITEM_CALL && strcmp(call->function.name, "coord") == 0)
            add_written_axes(syntax, at - 1, false, axes);
    }
}

void numbered_axes_add(Text *axes, int column, int number, const char *name)
{
    if (!name || !*name)
        return;
    NumberedAxis own = {column, number, "", ""};
    snprintf(own.name, sizeof own.name, "%s", name);
    NumberedAxis *known = (NumberedAxis *)(void *)axes->data;
    for (size_t i = 0; i < axes->length / sizeof own; i++) {
        if (known[i].column != column || known[i].number != number)
            continue;
        if (strcmp(known[i].name, own.name) != 0)
            memcpy(known[i].other, own.name, sizeof own.name);
        return;
    }
    text_add_bytes(axes, &own, sizeof own);
}

static void note_numbers(Text *noted, const Node *array, const Object *axes)
{
    for (int i = 0; object_is_sequence(axes) && i < axes->length; i++)
        note_numbers(noted, array, &axes->item[i]);
    Literal literal;
    int rank = array->shape.rank;
    if (!object_literal(axes, &literal) || !(literal.real >= -rank && literal.real < rank))
        return;
    int number = (int)literal.real;
    numbered_axes_add(noted, axes->column, number,
                      axis_name(&array->axis[number + (number < 0 ? rank : 0)]));
}

/* Whether the text is that name, or a part of its dates. */
static bool speaks_of(const Object *text, const char *name)
{
    size_t length = name ? strlen(name) : 0;
    return name && length <= (size_t)text->length && memcmp(name, text->text, length) == 0 &&
           (length == (size_t)text->length || text->text[length] == '.');
}

static bool is_absent(const Graph *graph, const Node *array, const Object *axis)
{
    if (axis->kind != OBJECT_TEXT)
        return false;
    const StringList *dates = graph->rules.member->auxiliary_dates;
    for (int i = 0; dates && i < dates->count; i += 2)
        if (speaks_of(axis, dates->items[i]))
            return false;
    for (int i = 0; i < array->shape.rank; i++)
        if (speaks_of(axis, axis_name(&array->axis[i])))
            return false;
    return true;
}

/* Leaves of a sequence the items that go with the axes which the array has. */
static bool keep_present(Graph *graph, const Node *array, Object axes, Object *sequence)
{
    Object *kept = graph_allocate(graph, (size_t)(axes.length + 1) * sizeof *kept);
    int count = 0;
    for (int i = 0; kept && i < axes.length; i++)
        if (!is_absent(graph, array, &axes.item[i]))
            kept[count++] = sequence->item[i];
    sequence->item = kept;
    sequence->length = count;
    return kept != NULL;
}

bool call_drop_absent_axes(Call *call, bool *is_idle)
{
    static const char PER_AXIS[] = "axis axes shift s sigma radius order size origin mode ";
    const Node *array = call->argument[0].kind == OBJECT_NODE ? call->argument[0].node : NULL;
    const BatchMember *member = call->graph->rules.member;
    *is_idle = false;
    for (int i = 1; array && i < MOST_PARAMETERS; i++) {
        Object axes = call->argument[i];
        if (!object_is_given(&axes))
            continue;
        *is_idle |= !member->has_dates && parameter_is(call->function, i, "every ");
        if (!parameter_is(call->function, i, "axis axes by "))
            continue;
        if (member->numbered_axes && strcmp(call->function->name, "expand_dims") != 0)
            note_numbers(member->numbered_axes, array, &axes);
        *is_idle |= is_absent(call->graph, array, &axes);
        if (!object_is_sequence(&axes) || parameter_is(call->function, i, "by "))
            continue;
        for (int k = 1; k < MOST_PARAMETERS; k++) {
            Object *other = &call->argument[k];
            if (object_is_sequence(other) && other->length == axes.length &&
                parameter_is(call->function, k, PER_AXIS) &&
                !keep_present(call->graph, array, axes, other))
                return false;
        }
        *is_idle |= axes.length > 0 && call->argument[i].length == 0;
    }
    return true;
}
