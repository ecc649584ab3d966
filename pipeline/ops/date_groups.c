/* by="time.month" and every="month": labels from the dates along an axis, and the groups' axis. */
#include "core/sizes.h"
#include "formats/metadata/made_coordinates.h"
#include "pipeline/ops/coordinate.h"
#include "pipeline/ops/grouping.h"

/* The parameters of a node that only remembers them, so that the files are read once, and equal
 * groupings have one axis. */
typedef struct {
    const Dimension *dimension;
    const char *name; /* of the axis */
    DatePart part;
    bool is_period;
    bool is_first; /* of the array's axes */
    Node *labels;
    Axis axis;
    const char *gap; /* as in Grouping */
} DateGroups;

static bool infer(Graph *graph, Node *node, Axes *axes)
{
    (void)graph, (void)node, (void)axes;
    return true;
}

/* Each search for auxiliary dates makes another dimension. */
static bool have_same_dates(const Dimension *a, const Dimension *b)
{
    return a == b ||
           (a->is_auxiliary && b->is_auxiliary && a->owner == b->owner &&
            strcmp(a->name, b->name) == 0 && memcmp(&a->taken, &b->taken, sizeof a->taken) == 0);
}

static bool equal(const void *first, const void *second)
{
    const DateGroups *a = first;
    const DateGroups *b = second;
    return have_same_dates(a->dimension, b->dimension) && a->part == b->part &&
           a->is_period == b->is_period && a->is_first == b->is_first;
}

/* The numbers of the dates, from `lowest` on and less than `span` above it. */
typedef struct {
    int64_t *number;
    int64_t count, lowest, span;
    TimeScale scale;
} Numbers;

static bool number_dates(Graph *graph, const DateGroups *groups, Numbers *numbers)
{
    int64_t count = groups->dimension->taken.count;
    int64_t *number = graph_allocate_words(graph, groups->dimension->name, count);
    *numbers = (Numbers){number, .count = count};
    if (!number || !dates_number(graph, groups->dimension, groups->part, groups->is_period, number,
                                 &numbers->scale))
        return false;
    int64_t highest = numbers->lowest = number[0];
    for (int64_t i = 0; i < count; i++) {
        numbers->lowest = min64(numbers->lowest, number[i]);
        highest = max64(highest, number[i]);
    }
    numbers->span = count > 0 ? highest - numbers->lowest + 1 : 0;
    for (int64_t i = 0; i < count; i++)
        number[i] -= numbers->lowest;
    return numbers->span <= MOST_GROUPS ||
           graph_fail(graph, ERROR_DATA, "the dates of %s span too many groups",
                      groups->dimension->name);
}

/* Every period from the first to the last, each at its start as in xarray. */
static bool make_periods(Graph *graph, const DateGroups *groups, const Numbers *numbers,
                         MadeCoordinates *made)
{
    const TimeScale *scale = &numbers->scale;
    int64_t count = numbers->span;
    double *values = graph_allocate_words(graph, groups->dimension->name, 3 * count);
    if (!values)
        return false;
    double *bounds = values + count;
    for (int64_t i = 0; i < 2 * count; i++) {
        int64_t period = numbers->lowest + (i + 1) / 2;
        bounds[i] = (double)time_value(scale, period_start(scale->calendar, period, groups->part));
        values[i / 2] = bounds[i / 2 * 2];
    }
    *made = (MadeCoordinates){
        groups->name, count, values, DTYPE_FLOAT64, .bounds = bounds, .like = groups->dimension};
    return true;
}

static bool find_gap(Graph *graph, DateGroups *groups, const Numbers *numbers,
                     const MadeCoordinates *made)
{
    bool *has_step = graph_allocate_words(graph, groups->dimension->name, numbers->span / 8);
    DateText *start = has_step ? graph_allocate(graph, sizeof *start) : NULL;
    for (int64_t i = 0; start && i < numbers->count; i++)
        has_step[numbers->number[i]] = true;
    for (int64_t i = 0; start && !groups->gap && i < numbers->span; i++) {
        if (has_step[i])
            continue;
        *start = time_text(&numbers->scale, made->values[i]);
        groups->gap = start->text;
    }
    return start != NULL;
}

/* The parts that occur. Their places become the numbers. */
static bool make_parts(Graph *graph, const DateGroups *groups, Numbers *numbers,
                       MadeCoordinates *made)
{
    double *values = graph_allocate_words(graph, groups->dimension->name, numbers->span);
    int64_t *place =
        values ? graph_allocate_words(graph, groups->dimension->name, numbers->span) : NULL;
    const char **seasons = place ? graph_allocate(graph, 4 * sizeof *seasons) : NULL;
    if (!seasons)
        return false;
    /* CDO takes only an unlimited axis for steps. As levels it refuses texts, and a second kind. */
    *made = (MadeCoordinates){DATE_PART_NAMES[groups->part],
                              0,
                              values,
                              DTYPE_INT32,
                              .labels = groups->part == PART_SEASON ? seasons : NULL,
                              .unlimited = groups->is_first};
    for (int64_t i = 0; i < numbers->count; i++)
        place[numbers->number[i]] = 1;
    for (int64_t i = 0; i < numbers->span; i++) {
        if (!place[i])
            continue;
        if (made->labels)
            seasons[made->count] = SEASON_NAMES[numbers->lowest + i];
        values[made->count] = (double)(numbers->lowest + i);
        place[i] = made->count++;
    }
    for (int64_t i = 0; i < numbers->count; i++)
        numbers->number[i] = place[numbers->number[i]];
    return true;
}

static bool make_groups(Graph *graph, DateGroups *groups)
{
    static const Op OP = {"dates", infer, .equal = equal};
    for (int i = 0; i < graph->nodes; i++) {
        if (graph->node[i]->op == &OP && equal(graph->node[i]->parameters, groups)) {
            *groups = *(const DateGroups *)graph->node[i]->parameters;
            return true;
        }
    }
    Numbers numbers;
    MadeCoordinates made;
    if (!number_dates(graph, groups, &numbers) ||
        !(groups->is_period ? make_periods(graph, groups, &numbers, &made) &&
                                  find_gap(graph, groups, &numbers, &made)
                            : make_parts(graph, groups, &numbers, &made)) ||
        !axis_make_coordinates(&groups->axis, &made, &graph->arena, graph->error))
        return false;
    int32_t *label = graph_allocate_words(graph, groups->dimension->name, numbers.count / 2);
    for (int64_t i = 0; label && i < numbers.count; i++)
        label[i] = (int32_t)numbers.number[i];
    groups->labels = label ? graph_known_labels(graph, label, &(Shape){1, {numbers.count}}) : NULL;
    return groups->labels && graph_add(graph, &OP, NULL, 0, groups, sizeof *groups);
}

static bool find_time_axis(Graph *graph, const Node *array, int *axis)
{
    int count = 0;
    /* Auxiliary dates count only where no axis has its own. */
    for (int round = 0; round < 2 && count == 0; round++) {
        for (int i = 0; i < array->shape.rank; i++) {
            bool is_dated = false;
            const Dimension *dates = NULL;
            if (round == 0 ? !axis_holds_dates(graph, &array->axis[i], &is_dated)
                           : !node_auxiliary_dates(graph, array, i, &dates))
                return false;
            count += is_dated || dates;
            *axis = is_dated || dates ? i : *axis;
        }
    }
    return count == 1 ||
           graph_fail(
               graph, ERROR_DATA,
               "every= needs an axis with units such as 'days since 2001-01-31', and %s has %s",
               node_label(array, "the array"), count ? "several; name one with axis=" : "none");
}

static bool read_period(Call *call, const Object *every, const Node *array, const AxisList *along,
                        CoordinateName *name)
{
    int period = 0;
    if (!call_word(call, every, PERIOD_NAMES, &period))
        return false;
    *name = (CoordinateName){along->axis[0], (DatePart)period, NULL};
    return (along->count == 1 && axis_name(&array->axis[name->axis])) ||
           find_time_axis(call->graph, array, &name->axis);
}

bool grouping_read_dates(Call *call, const Object *axis, const Object *argument, Grouping *grouping)
{
    Graph *graph = call->graph;
    const Node *array = grouping->array;
    const Object *by = &argument[GROUPING_BY];
    const Object *every = &argument[GROUPING_EVERY];
    DateGroups groups = {.is_period = object_is_given(every)};
    if (groups.is_period && object_is_given(by))
        return call_expected(call, every, "by= or every=, but not both");
    if (object_is_given(&argument[GROUPING_SIZE]))
        return call_expected(call, &argument[GROUPING_SIZE], "no size= with dates");
    AxisList along = {0};
    CoordinateName name = {0};
    if (!call_axes(call, axis, array, 0, &along) ||
        !(groups.is_period ? read_period(call, every, array, &along, &name)
                           : call_coordinate_name(call, by, array, &name)))
        return false;
    if (name.part == PART_COUNT)
        return call_expected(call, by, "integer labels, or a part of dates such as \"time.month\"");
    grouping->reduced = 1U << name.axis;
    if (object_is_given(axis) && axis_list_mask(&along) != grouping->reduced)
        return call_expected(call, axis,
                             "only the time axis, which is all that groups of dates reduce");
    groups.part = name.part;
    groups.is_first = name.axis == 0;
    groups.name = axis_name(&array->axis[name.axis]);
    if (!(groups.dimension = node_dates(graph, array, name)) || !make_groups(graph, &groups))
        return false;
    grouping->labels = groups.labels;
    grouping->axis = groups.axis;
    grouping->gap = groups.gap;
    return true;
}
