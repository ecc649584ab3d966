#include "formats/hdf5/write/replacement.h"

#include "core/io.h"
#include "formats/hdf5/dialects/netcdf_ids.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/library/tree.h"
#include "formats/hdf5/scales/scales.h"

#include <hdf5_hl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void note_attachment(void *context, int axis, const hobj_ref_t *scale)
{
    Estate *estate = context;
    if (estate->scales < MOST_OLD_SCALES) {
        estate->axis[estate->scales] = axis;
        estate->scale[estate->scales++] = *scale;
    }
}

static hid_t open_old_scale(const H5Output *output, const Estate *estate, int number)
{
    return estate->scale[number]
               ? H5Rdereference2(output->file, H5P_DEFAULT, H5R_OBJECT, &estate->scale[number])
               : H5I_INVALID_HID;
}

static void detach_scales(const H5Output *output, hid_t dataset, Estate *estate)
{
    h5_visit_scales(dataset, note_attachment, estate);
    for (int i = 0; i < estate->scales; i++) {
        hid_t scale = open_old_scale(output, estate, i);
        /* This fails harmlessly where the scale never listed the dataset. */
        if (scale >= 0)
            H5DSdetach_scale(dataset, scale, (unsigned)estate->axis[i]);
        h5_release(scale);
    }
}

static Estate *first_of(Estate *estate)
{
    return estate->first ? estate->first : estate;
}

/* Its address may be given to another object. */
static void forget_scale(Estate *estate, hobj_ref_t scale)
{
    for (Estate *each = first_of(estate); each; each = each->next)
        for (int i = 0; i < each->scales; i++)
            each->scale[i] = each->scale[i] == scale ? 0 : each->scale[i];
}

static bool is_continued(const Estate *estate, int old_axis)
{
    bool found = false;
    for (int axis = 0; axis < MAX_RANK; axis++)
        found |= estate->continued[axis] == old_axis + 1;
    return found;
}

/* Whether an old dataset had it as plain coordinates, and no new one has yet to inherit it. */
static bool is_left_over(const H5Output *output, Estate *estate, hid_t scale, hobj_ref_t own)
{
    /* Bin edges, say, are never copied, so these may be the only ones. */
    Shape shape = h5_dataset_shape(scale);
    /* Records may have been added to it or to the dataset alone. */
    bool has_any_length = h5_is_bare_dimension(scale) ||
                          (shape.rank == 1 && h5_is_unlimited(scale, 0) && output->is_netcdf);
    bool was_attached = false;
    for (const Estate *each = first_of(estate); own && each; each = each->next) {
        for (int i = 0; i < each->scales; i++) {
            if (each->scale[i] != own)
                continue;
            if (each != estate && !each->is_settled && is_continued(each, each->axis[i]))
                return false;
            was_attached |= has_any_length ||
                            (shape.rank == 1 && shape.dim[0] == each->shape.dim[each->axis[i]]);
        }
    }
    return was_attached;
}

bool h5_retire_scale(const H5Output *output, Estate *estate, hid_t scale, bool *removed)
{
    *removed = false;
    hobj_ref_t own = 0;
    H5Rcreate(&own, scale, ".", H5R_OBJECT, -1);
    if (!is_left_over(output, estate, scale, own) || h5_link_count(scale) != 1 ||
        !h5_is_dimension_scale(scale) || h5_is_axis_of_a_scale(output->file, scale))
        return true;
    ScaleUsers users;
    bool searched = h5_find_scale_users(output->file, scale, &users);
    free(users.items);
    char path[PATH_MAX];
    ssize_t length = H5Iget_name(scale, path, sizeof path);
    if (!searched || users.count > 0 || length <= 0 || length >= (ssize_t)sizeof path)
        return searched;
    forget_scale(estate, own);
    return *removed = H5Ldelete(output->file, path, H5P_DEFAULT) >= 0;
}

bool h5_inherit_scales(const H5Output *output, const Estate *estate, int axis, int *count)
{
    bool attached = true;
    *count = 0;
    for (int i = 0; attached && i < estate->scales; i++) {
        hid_t scale = estate->axis[i] + 1 == estate->continued[axis]
                          ? open_old_scale(output, estate, i)
                          : H5I_INVALID_HID;
        *count += scale >= 0;
        attached = scale < 0 || H5DSattach_scale(output->dataset, scale, (unsigned)axis) >= 0;
        h5_release(scale);
    }
    return attached;
}

bool h5_settle_estate(const H5Output *output, Estate *estate)
{
    estate->is_settled = true;
    for (const Estate *each = first_of(estate); each; each = each->next)
        if (!each->is_settled)
            return true;
    bool settled = true;
    for (Estate *each = first_of(estate); each; each = each->next) {
        for (int i = 0; settled && i < each->scales; i++) {
            hid_t scale = open_old_scale(output, each, i);
            bool removed;
            settled = scale < 0 || h5_retire_scale(output, each, scale, &removed);
            h5_release(scale);
        }
    }
    return settled;
}

/* The output's file is still a copy of the input's, so an object has one address in both. */
static bool is_of_old_dataset(const H5Output *output, const Metadata *input)
{
    struct stat status;
    hobj_ref_t read;
    hobj_ref_t replaced;
    return input->files.count == 1 && stat(input->files.items[0], &status) == 0 &&
           same_file(&status, &output->staged->old) &&
           H5Rcreate(&read, output->file, input->datasets.items[0], H5R_OBJECT, -1) >= 0 &&
           H5Rcreate(&replaced, output->file, output->path, H5R_OBJECT, -1) >= 0 &&
           read == replaced;
}

static void find_continued_axes(const H5Output *output, const Axes *axes, Estate *estate)
{
    for (int number = 0; number < axes->rank; number++) {
        const Axis *axis = &axes->axis[number];
        for (int i = 0; i < axis->dimensions && !axis->lost_coordinates; i++) {
            const Dimension *dimension = axis->dimension[i];
            if (dimension->taken.step == 1 && !dimension->wrap.is_turned &&
                !dimension->wrap.period &&
                axis->extent == estate->shape.dim[dimension->stored_axis] &&
                is_of_old_dataset(output, dimension->owner))
                estate->continued[number] = dimension->stored_axis + 1;
        }
    }
}

static bool release_users(const H5Output *output, hid_t scale, const Shape *shape,
                          ScaleUsers *users, Error *error)
{
    if (!h5_find_scale_users(output->file, scale, users))
        return h5_fail(error, ERROR_CANNOT_CREATE, output->staged->label, "list its datasets");
    bool released = true;
    for (int i = 0; released && i < users->count; i++) {
        hid_t user = h5_open_user(output->file, &users->items[i]);
        Shape needed = {1, {h5_dataset_shape(user).dim[users->items[i].axis]}};
        if (!shape_equal(shape, &needed))
            released = fail(error, ERROR_CANNOT_CREATE,
                            "%s: %s holds the coordinates of other datasets, so it must keep its "
                            "shape, %s; choose another name",
                            output->staged->label, output->path, shape_text(&needed).text);
        else if (H5DSdetach_scale(user, scale, (unsigned)users->items[i].axis) < 0)
            released = h5_fail(error, ERROR_CANNOT_CREATE, output->staged->label,
                               "replace a dimension scale");
        h5_release(user);
    }
    return released;
}

bool h5_holds_scale(const H5Output *output)
{
    hid_t dataset = h5_open_if_hard(output->file, output->path);
    bool is_scale =
        dataset >= 0 && H5Iget_type(dataset) == H5I_DATASET && h5_is_dimension_scale(dataset);
    h5_release(dataset);
    return is_scale;
}

bool h5_remove_old_dataset(const H5Output *output, const Result *result, Estate *estate,
                           Error *error)
{
    hid_t old = h5_open_if_hard(output->file, output->path);
    /* Under another name it lives on, and keeps what is attached. */
    bool ends = old >= 0 && H5Iget_type(old) == H5I_DATASET && h5_link_count(old) == 1;
    bool removed = !ends || !h5_is_dimension_scale(old) ||
                   release_users(output, old, &result->shape, &estate->heirs, error);
    if (removed && ends) {
        estate->shape = h5_dataset_shape(old);
        find_continued_axes(output, &result->axes, estate);
        detach_scales(output, old, estate);
        hobj_ref_t own = 0;
        H5Rcreate(&own, old, ".", H5R_OBJECT, -1);
        forget_scale(estate, own);
    }
    removed = removed && (H5Ldelete(output->file, output->path, H5P_DEFAULT) >= 0 ||
                          h5_fail(error, ERROR_CANNOT_CREATE, output->staged->label,
                                  "remove the old dataset"));
    h5_release(old);
    return removed;
}

bool h5_remove_later_datasets(const H5Output *first, const StringList *paths, Error *error)
{
    /* Only those in the file itself: a path may lead into another. */
    StringList own = {0};
    bool done = h5_find_datasets(first->file, &own) ||
                h5_fail(error, ERROR_CANNOT_CREATE, first->staged->label, "list its datasets");
    H5Output later = *first;
    for (int i = 0; done && i < own.count; i++) {
        snprintf(later.path, sizeof later.path, "%s", own.items[i]);
        if (!string_list_has(paths, later.path) || strcmp(later.path, first->path) == 0 ||
            h5_holds_scale(&later))
            continue;
        Estate estate = {.scales = 0};
        done = h5_remove_old_dataset(&later, &(Result){0}, &estate, error) &&
               (h5_settle_estate(&later, &estate) ||
                h5_fail(error, ERROR_IO, first->staged->label, "write its dimensions"));
    }
    string_list_free(&own);
    return done;
}
