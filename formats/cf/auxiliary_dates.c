#include "formats/cf/auxiliary_dates.h"

#include "core/io.h"
#include "formats/cf/coordinate_file.h"
#include "formats/cf/coordinate_traits.h"
#include "formats/cf/references.h"
#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"

#include <stdio.h>
#include <string.h>

/* Takes that variable if it is dates along the dimension, and better ones than any so far. */
static void consider(Variable *data, const Dimension *own, const char *name, bool must_be_time,
                     AuxiliaryDates *found)
{
    Variable *dates = found->are_the_time || strlen(name) >= sizeof found->name
                          ? NULL
                          : cf_open_dates(data, own->stored_axis, name);
    bool is_time = dates && variable_says(dates, "standard_name", "time");
    if (is_time || (dates && !must_be_time && !found->dimension.has_coordinates)) {
        snprintf(found->name, sizeof found->name, "%s", name);
        found->are_the_time = is_time;
        found->dimension = *own;
        found->dimension.name = found->name;
        found->dimension.has_coordinates = found->dimension.is_auxiliary = true;
    }
    variable_close(dates);
}

static bool consider_siblings(Variable *data, const Dimension *own, AuxiliaryDates *found,
                              Error *error)
{
    Contents contents = {0};
    bool done = dataset_list_all(data->dataset, &contents, error);
    for (int i = 0; done && i < contents.count; i++) {
        const char *path = contents.item[i].paths.items[0];
        if (contents.item[i].reach == REACH_DATASET && paths_are_siblings(path, data->path))
            consider(data, own, basename(path), true, found);
    }
    contents_free(&contents);
    return done;
}

static bool search_file(Variable *data, const Dimension *own, DatesSearch search,
                        AuxiliaryDates *found, Error *error)
{
    Text names = {0};
    cf_add_coordinate_names(data, &names);
    Word word;
    for (char *rest = names.data; reference_next_word(REFERENCE_COORDINATES, &rest, &word);)
        consider(data, own, word.text, false, found);
    text_free(&names);
    return found->dimension.has_coordinates || search == DATES_NAMED_BY_DATA ||
           consider_siblings(data, own, found, error);
}

/* Whether its files have something to say of each element of the axis. */
static bool is_stored(const Axis *axis, const Dimension *own)
{
    return !axis->lost_coordinates && own->taken.count == axis->extent && own->stored_axis >= 0 &&
           own->owner->files.count > 0;
}

bool axis_find_dates(const Axis *axis, DatesSearch search, AuxiliaryDates *found, Error *error)
{
    *found = (AuxiliaryDates){0};
    bool done = true;
    for (int i = 0; done && i < axis->dimensions; i++) {
        const Dimension *own = axis->dimension[i];
        if (!is_stored(axis, own) ||
            (search == DATES_NAMED_BY_DATA && !own->owner->has_auxiliaries))
            continue;
        Variable *data = variable_revisit(own->owner, metadata_first_file(own->owner), error);
        if (!data)
            return false;
        Variable *coordinates =
            own->has_coordinates ? cf_find_coordinates(data, own).coordinates : NULL;
        bool is_dated = cf_is_row_of_dates(coordinates);
        if (is_dated) {
            *found = (AuxiliaryDates){0};
        } else if (!found->dimension.has_coordinates) {
            done = search_file(data, own, search, found, error);
            found->are_the_time &= !coordinates || cf_holds_times(coordinates, own->name);
        }
        variable_close(coordinates);
        done = variable_leave(data, done, "read its coordinates", error);
        if (is_dated)
            break;
    }
    return done;
}

static bool find_by_name(const Axis *axis, const char *name, AuxiliaryDates *found, Error *error)
{
    bool done = true;
    for (int i = 0; done && !found->dimension.has_coordinates && i < axis->dimensions; i++) {
        const Dimension *own = axis->dimension[i];
        if (!is_stored(axis, own))
            continue;
        Variable *data = variable_revisit(own->owner, metadata_first_file(own->owner), error);
        if (data)
            consider(data, own, name, false, found);
        done = data && variable_leave(data, true, "read its coordinates", error);
    }
    return done;
}

bool axes_look_up_dates(const Axes *axes, const char *name, int length, int *axis,
                        AuxiliaryDates *found, Error *error)
{
    *found = (AuxiliaryDates){0};
    if (axes_look_up(axes, name, length, axis, &(Error){0}))
        return true;
    char whole[DATES_NAME_CAPACITY];
    snprintf(whole, sizeof whole, "%.*s", length, name);
    for (*axis = 0; length < DATES_NAME_CAPACITY && *axis < axes->rank; ++*axis) {
        if (!find_by_name(&axes->axis[*axis], whole, found, error))
            return false;
        if (found->dimension.has_coordinates)
            return true;
    }
    return axes_look_up(axes, name, length, axis, error);
}
