#include "formats/metadata/axes.h"

#include "core/text.h"

#include <string.h>

enum { AXIS_ABSENT = -1, AXIS_AMBIGUOUS = -2 };

void axes_of_source(Axes *axes, const Source *source)
{
    Shape shape = source_shape(source);
    axes->rank = shape.rank;
    for (int i = 0; i < shape.rank; i++) {
        const Dimension *dimension = source->metadata ? &source->metadata->dimension[i] : NULL;
        bool is_named = dimension && dimension->name;
        bool is_placed = dimension && dimension->owner &&
                         (dimension->owner->has_auxiliaries ||
                          (dimension->joined && dimension->owner->is_stacked));
        axes->axis[i] = (Axis){shape.dim[i],
                               false,
                               is_named,
                               {dimension},
                               .unnamed = is_placed && !is_named ? dimension : NULL};
    }
}

const char *axis_name(const Axis *axis)
{
    return axis->dimensions > 0 ? axis->dimension[0]->name : NULL;
}

static bool has_name(const Axis *axis, const char *name, size_t length)
{
    for (int i = 0; i < axis->dimensions; i++) {
        const char *own = axis->dimension[i]->name;
        if (strlen(own) == length && memcmp(own, name, length) == 0)
            return true;
    }
    return false;
}

static int axes_find(const Axes *axes, const char *name, int length)
{
    int found = AXIS_ABSENT;
    for (int i = 0; i < axes->rank; i++)
        if (has_name(&axes->axis[i], name, (size_t)length))
            found = found == AXIS_ABSENT ? i : AXIS_AMBIGUOUS;
    return found;
}

/* "(time, ?, lon)". */
static void axes_add_names(const Axes *axes, Text *out)
{
    text_add(out, "(");
    for (int i = 0; i < axes->rank; i++) {
        const char *name = axis_name(&axes->axis[i]);
        text_printf(out, "%s%s", i ? ", " : "", name ? name : "?");
    }
    text_add(out, ")");
}

bool axes_look_up(const Axes *axes, const char *name, int length, int *axis, Error *error)
{
    *axis = axes_find(axes, name, length);
    if (*axis >= 0)
        return true;
    bool has_names = false;
    for (int i = 0; i < axes->rank; i++)
        has_names |= axis_name(&axes->axis[i]) != NULL;
    if (!has_names)
        return fail(error, ERROR_DATA,
                    "there is no dimension \"%.*s\", since no axis has a name; give a number",
                    length, name);
    Text names = {0};
    axes_add_names(axes, &names);
    error_set(error, ERROR_DATA, "%s dimension \"%.*s\" in %s; give one of those, or a number",
              *axis == AXIS_ABSENT ? "there is no" : "there is more than one", length, name,
              text_string(&names));
    text_free(&names);
    return false;
}

typedef int NameComparison(const char *a, const char *b);

static bool is_called(const Axis *axis, const char *name, NameComparison *compare)
{
    for (int i = 0; i < axis->dimensions; i++)
        if (compare(axis->dimension[i]->name, name) == 0)
            return true;
    return false;
}

/* An axis of one element is repeated, not paired, so it crosses nothing. */
static bool crosses(const Axes *axes, const Axes *other, NameComparison *compare)
{
    for (int i = 0, facing = other->rank - axes->rank; i < axes->rank; i++, facing++) {
        const char *name = axis_name(&axes->axis[i]);
        if (!name || facing < 0 || axes->axis[i].extent == 1 || other->axis[facing].extent == 1 ||
            is_called(&other->axis[facing], name, compare))
            continue;
        for (int elsewhere = 0; elsewhere < other->rank; elsewhere++)
            if (is_called(&other->axis[elsewhere], name, compare))
                return true;
    }
    return false;
}

bool axes_check_order(const Axes *a, const char *a_label, const Axes *b, const char *b_label,
                      Error *error)
{
    /* TIFF's Z is OME-Zarr's z, but one array may also have both an n and an N. */
    if (!crosses(a, b, strcmp) && !crosses(b, a, strcmp) && !crosses(a, b, strcasecmp) &&
        !crosses(b, a, strcasecmp))
        return true;
    Text names[2] = {0};
    axes_add_names(a, &names[0]);
    axes_add_names(b, &names[1]);
    error_set(error, ERROR_DATA,
              "%s has dimensions %s and %s has %s, which would be paired crosswise; %s", a_label,
              text_string(&names[0]), b_label, text_string(&names[1]),
              a->rank == b->rank ? "reorder one, with transpose() in a formula or with ncpdq"
                                 : "line them up with a slice such as [:, None], or keepdims=True");
    text_free(&names[0]);
    text_free(&names[1]);
    return false;
}

static void add_dimension(Axis *axis, const Dimension *dimension)
{
    for (int i = 0; i < axis->dimensions; i++)
        if (axis->dimension[i] == dimension)
            return;
    if (axis->dimensions < MOST_DIMENSIONS)
        axis->dimension[axis->dimensions++] = dimension;
    else
        axis->lost_coordinates = true;
}

static bool has_coordinates(const Axis *axis)
{
    bool found = false;
    for (int i = 0; i < axis->dimensions; i++)
        found |= axis->dimension[i]->has_coordinates;
    return found && !axis->lost_coordinates;
}

/* As in x - climatology[month], where the elements of x stay in their places. */
static bool outranks(const Axis *axis, const Axis *other)
{
    return other->extent > 1 && other->lost_coordinates && axis->extent == other->extent &&
           has_coordinates(axis);
}

static void broadcast_axis(Axis *axis, const Axis *other)
{
    if ((axis->extent == 1 && other->extent != 1) || outranks(other, axis)) {
        *axis = *other;
    } else if ((other->extent != 1 || axis->extent == 1) && !outranks(axis, other)) {
        axis->extent = axis->extent == LENGTH_UNKNOWN ? other->extent : axis->extent;
        axis->is_folded = axis->dimensions == 0
                              ? other->is_folded
                              : axis->is_folded && (other->is_folded || other->dimensions == 0);
        axis->lost_coordinates |= other->lost_coordinates;
        axis->is_rearranged |= other->is_rearranged;
        axis->unnamed = axis->unnamed ? axis->unnamed : other->unnamed;
        for (int i = 0; i < other->dimensions; i++)
            add_dimension(axis, other->dimension[i]);
    }
}

void axes_broadcast(Axes *axes, const Axes *other)
{
    int added = other->rank > axes->rank ? other->rank - axes->rank : 0;
    memmove(axes->axis + added, axes->axis, (size_t)axes->rank * sizeof(Axis));
    axes->rank += added;
    for (int i = 0; i < added; i++)
        axes->axis[i] = (Axis){.extent = 1};
    for (int i = 0; i < other->rank; i++)
        broadcast_axis(&axes->axis[axes->rank - other->rank + i], &other->axis[i]);
}

void axes_fold(Axes *axes, uint32_t folded, bool keep)
{
    int kept = 0;
    for (int i = 0; i < axes->rank; i++) {
        if (folded >> i & 1) {
            axes->axis[i].extent = 1;
            axes->axis[i].is_folded |= !axes->axis[i].lost_coordinates;
            axes->axis[i].lost_coordinates = true;
            axes->axis[i].is_rearranged = false;
        }
        if (keep || !(folded >> i & 1))
            axes->axis[kept++] = axes->axis[i];
    }
    axes->rank = kept;
}

void axis_rearrange(Axis *axis)
{
    axis->is_rearranged |= has_coordinates(axis);
    axis->is_folded = false;
    axis->lost_coordinates = true;
}

void axis_reshape(Axis *axis, const Axis *from)
{
    axis->is_rearranged |= axis->extent > 1 && (from->is_rearranged || has_coordinates(from));
    axis->lost_coordinates |= axis->is_rearranged;
}
