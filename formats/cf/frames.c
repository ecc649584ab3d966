#include "formats/cf/frames.h"

#include "formats/cf/coordinate_traits.h"
#include "formats/dataset/variable.h"

#include <string.h>
#include <strings.h>

static bool take_the_same(const Dimension *a, const Dimension *b)
{
    return memcmp(&a->taken, &b->taken, sizeof(Stretch)) == 0;
}

/* Marks the stored axis as `torn` if it is in two places, or is taken in two ways. */
static void note(Frame *frame, const Dimension *dimension, int place, uint32_t *torn)
{
    if (!dimension || dimension->owner != frame->input || dimension->stored_axis < 0)
        return;
    int axis = dimension->stored_axis;
    if (frame->along[axis] &&
        (frame->place[axis] != place || !take_the_same(frame->along[axis], dimension)))
        *torn |= 1U << axis;
    frame->along[axis] = dimension;
    frame->place[axis] = place;
}

static void note_axis(Frame *frame, const Axis *axis, int place, const Dimension *carrier,
                      uint32_t *torn)
{
    /* The carrier speaks for other periods of its own input, as it does for the times. */
    if (carrier && carrier->owner == frame->input) {
        note(frame, carrier, place, torn);
        return;
    }
    for (int i = 0; i < axis->dimensions; i++)
        if (carrier || !axis->dimension[i]->has_coordinates)
            note(frame, axis->dimension[i], place, torn);
    note(frame, axis->unnamed, place, torn);
}

void frame_of_input(Frame *frame, const Metadata *input, const Result *result,
                    const KeptCoordinates *kept, int64_t memory)
{
    *frame = (Frame){.input = input, .memory = companion_allowance(memory)};
    uint32_t torn = 0;
    for (int place = 0; place < result->axes.rank; place++)
        if (!result->axes.axis[place].lost_coordinates)
            note_axis(frame, &result->axes.axis[place], place, kept[place].carrier, &torn);
    for (int i = 0; i < result->provenance.indexed_dimensions; i++)
        note(frame, result->provenance.indexed[i], NO_PLACE, &torn);
    for (int axis = 0; axis < MAX_RANK; axis++)
        frame->along[axis] = torn >> axis & 1 ? NULL : frame->along[axis];
}

static bool is_horizontal(Variable *data, int axis)
{
    VariableAxis found;
    CoordinateTraits traits = {0};
    variable_axis(data, axis, NULL, &found);
    if (found.coordinates)
        cf_read_meaning(found.coordinates, &traits);
    variable_close(found.coordinates);
    return strcasecmp(traits.axis, "X") == 0 || strcasecmp(traits.axis, "Y") == 0 ||
           units_are_degrees(&traits.units) || strstr(traits.standard_name, "projection_");
}

bool frame_keeps_projection(const Frame *frame, Variable *data)
{
    int rank = data->shape.rank;
    uint32_t horizontal = 0;
    for (int axis = 0; axis < rank; axis++)
        horizontal |= (uint32_t)is_horizontal(data, axis) << axis;
    bool remains = true;
    for (int axis = 0; axis < rank; axis++)
        if (horizontal ? horizontal >> axis & 1 : axis >= rank - 2)
            remains &= frame->along[axis] != NULL;
    return remains;
}

int frame_find_rearranged(const Companion *companion, const Axes *axes)
{
    int found = NO_PLACE;
    for (int own = 0; own < companion->variable->shape.rank; own++) {
        int stored = cf_find_axis(companion->data, companion->variable, own);
        bool is_left = stored == NO_PLACE || companion->frame->along[stored];
        for (int place = 0; !is_left && place < axes->rank; place++) {
            const Axis *axis = &axes->axis[place];
            for (int i = 0; axis->lost_coordinates && axis->extent > 1 && i < axis->dimensions; i++)
                is_left |= axis->dimension[i]->owner == companion->frame->input &&
                           axis->dimension[i]->stored_axis == stored;
            found = is_left && found == NO_PLACE ? place : found;
        }
        if (!is_left)
            return NO_PLACE;
    }
    return found;
}
