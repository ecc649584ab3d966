#include "pipeline/ops/coordinate.h"

#include "formats/cf/auxiliary_dates.h"
#include "formats/metadata/coordinate_scan.h"
#include "formats/metadata/kept_coordinates.h"
#include "pipeline/graph/indexes.h"
#include "pipeline/run/memory.h"

bool call_coordinate_name(Call *call, const Object *text, const Node *array, CoordinateName *name)
{
    Graph *graph = call->graph;
    Axes axes;
    node_axes(array, &axes);
    int part = PART_COUNT;
    int length = text->length;
    const char *dot = memrchr(text->text, '.', (size_t)length);
    if (dot && !axes_look_up(&axes, text->text, length, &name->axis, &(Error){0})) {
        length = (int)(dot - text->text);
        Object word = {OBJECT_TEXT, text->column, .text = dot + 1, text->length - length - 1};
        if (!call_word(call, &word, DATE_PART_NAMES, &part))
            return false;
        length -= length > 3 && strncmp(dot - 3, ".dt", 3) == 0 ? 3 : 0;
    }
    name->part = (DatePart)part;
    AuxiliaryDates *dates = graph_allocate(graph, sizeof *dates);
    if (dates && axes_look_up_dates(&axes, text->text, length, &name->axis, dates, graph->error)) {
        name->dates = dates->dimension.has_coordinates ? &dates->dimension : NULL;
        return true;
    }
    graph->column = text->column;
    /* A number will not do here. */
    char *advice = strstr(graph->error->message, "; give ");
    if (advice)
        *advice = '\0';
    return false;
}

const Dimension *node_coordinates(Graph *graph, const Node *node, int axis)
{
    const Axis *own = &node->axis[axis];
    KeptCoordinates kept;
    if (!coordinates_choose(&(Axes){1, {*own}}, &kept, graph->error))
        return NULL;
    bool had_any = false;
    for (int i = 0; i < own->dimensions; i++)
        had_any |= own->dimension[i]->has_coordinates;
    return kept.carrier
               ? kept.carrier
               : graph_fail(
                     graph, ERROR_DATA, "%s has no coordinates%s", axis_name(own),
                     !had_any ? ""
                     : own->lost_coordinates
                         ? " any more, since the formula picks, joins or reduces its elements"
                         : " here, since the inputs differ in them");
}

bool axis_holds_dates(Graph *graph, const Axis *axis, bool *found)
{
    bool read = true;
    *found = false;
    for (int i = 0; read && !*found && i < axis->dimensions; i++) {
        const Dimension *own = axis->dimension[i];
        Coordinates coordinates = {0};
        read = !own->has_coordinates ||
               coordinates_open(&coordinates, own, metadata_first_file(own->owner),
                                memory_ceiling(graph->rules.settings), graph->error);
        *found = units_are_dates(&coordinates.units);
        coordinates_close(&coordinates);
    }
    return read;
}

bool node_auxiliary_dates(Graph *graph, const Node *node, int axis, const Dimension **dates)
{
    AuxiliaryDates *found = graph_allocate(graph, sizeof *found);
    bool done = found && axis_find_dates(&node->axis[axis], DATES_ANYWHERE, found, graph->error);
    *dates = done && found->dimension.has_coordinates ? &found->dimension : NULL;
    return done;
}

const Dimension *node_dates(Graph *graph, const Node *node, CoordinateName name)
{
    if (!name.dates && !node_auxiliary_dates(graph, node, name.axis, &name.dates))
        return NULL;
    return name.dates ? name.dates : node_coordinates(graph, node, name.axis);
}

void *graph_allocate_words(Graph *graph, const char *name, int64_t count)
{
    return graph_allocate_indexes(graph, &(Node){.label = name}, count + 1);
}

typedef struct {
    DatePart part;
    bool counts_periods;
    TimeScale *scale;
    int64_t *number;
    int64_t done;
} Numbering;

static bool number_dates(void *context, const Coordinates *coordinates, const long double *values,
                         int64_t count, Error *error)
{
    Numbering *self = context;
    const Dimension *dimension = coordinates->dimension;
    if (self->done == 0 && !coordinates_read_times(coordinates, self->scale, error))
        return false;
    Calendar calendar = self->scale->calendar;
    for (int64_t i = 0; i < count; i++) {
        Date date;
        if (!time_date(self->scale, values[i], &date))
            return fail(error, ERROR_DATA, "%s: its %s has the value %Lg, which is no date",
                        dimension->owner->files.items[coordinates->file], dimension->name,
                        values[i]);
        self->number[self->done++] = self->counts_periods
                                         ? period_number(calendar, date, self->part)
                                         : date_part(calendar, date, self->part);
    }
    return true;
}

bool dates_number(Graph *graph, const Dimension *dimension, DatePart part, bool counts_periods,
                  int64_t *number, TimeScale *scale)
{
    Numbering numbering = {part, counts_periods, .scale = scale};
    numbering.number = number;
    return coordinates_scan(dimension, memory_ceiling(graph->rules.settings), number_dates,
                            &numbering, graph->error);
}
