#include "formats/hdf5/replacement.h"

#include "core/sizes.h"
#include "formats/hdf5/scales.h"
#include "formats/hdf5/tree.h"

#include <hdf5_hl.h>
#include <stdlib.h>

typedef struct {
    int count;
    int axis[4 * MAX_RANK];
    hobj_ref_t scale[4 * MAX_RANK];
} Attachments;

static void note_attachment(void *context, int axis, const hobj_ref_t *scale)
{
    Attachments *attached = context;
    if (attached->count < COUNT_OF(attached->axis)) {
        attached->axis[attached->count] = axis;
        attached->scale[attached->count++] = *scale;
    }
}

static bool remove_if_unused(hid_t file, hid_t scale)
{
    char path[PATH_MAX];
    ScaleUsers users;
    bool searched = h5_find_scale_users(file, scale, &users);
    free(users.items);
    if (!searched || users.count > 0 || h5_link_count(scale) != 1 || !h5_is_dimension_scale(scale))
        return searched;
    ssize_t length = H5Iget_name(scale, path, sizeof path);
    return length <= 0 || length >= (ssize_t)sizeof path || H5Ldelete(file, path, H5P_DEFAULT) >= 0;
}

static bool release_scales(hid_t file, hid_t dataset)
{
    Attachments attached = {0};
    h5_visit_scales(dataset, note_attachment, &attached);
    hid_t scale[COUNT_OF(attached.axis)];
    for (int i = 0; i < attached.count; i++) {
        scale[i] = H5Rdereference2(file, H5P_DEFAULT, H5R_OBJECT, &attached.scale[i]);
        /* This fails harmlessly where the scale never listed the dataset. */
        if (scale[i] >= 0)
            H5DSdetach_scale(dataset, scale[i], (unsigned)attached.axis[i]);
    }
    bool released = true;
    for (int i = 0; i < attached.count; i++) {
        released = released && (scale[i] < 0 || remove_if_unused(file, scale[i]));
        h5_release(scale[i]);
    }
    return released;
}

static bool release_users(const H5Output *output, hid_t scale, const Shape *shape,
                          ScaleUsers *users, Error *error)
{
    if (!h5_find_scale_users(output->file, scale, users))
        return h5_fail(error, ERROR_CANNOT_CREATE, output->staged.label, "list its datasets");
    bool released = true;
    for (int i = 0; released && i < users->count; i++) {
        hid_t user = h5_open_user(output->file, &users->items[i]);
        Shape needed = {1, {h5_dataset_shape(user).dim[users->items[i].axis]}};
        if (!shape_equal(shape, &needed))
            released = fail(error, ERROR_CANNOT_CREATE,
                            "%s: %s holds the coordinates of other datasets, so it must keep its "
                            "shape, %s; choose another name",
                            output->staged.label, output->path, shape_text(&needed).text);
        else if (H5DSdetach_scale(user, scale, (unsigned)users->items[i].axis) < 0)
            released = h5_fail(error, ERROR_CANNOT_CREATE, output->staged.label,
                               "replace a dimension scale");
        h5_release(user);
    }
    return released;
}

bool h5_remove_old_dataset(const H5Output *output, const Shape *shape, ScaleUsers *heirs,
                           Error *error)
{
    H5L_info_t link;
    bool is_hard = H5Lget_info(output->file, output->path, &link, H5P_DEFAULT) >= 0 &&
                   link.type == H5L_TYPE_HARD;
    hid_t old = is_hard ? H5Dopen2(output->file, output->path, H5P_DEFAULT) : H5I_INVALID_HID;
    /* Under another name it lives on, and keeps what is attached. */
    bool ends = old >= 0 && h5_link_count(old) == 1;
    bool removed =
        !ends || !h5_is_dimension_scale(old) || release_users(output, old, shape, heirs, error);
    removed = removed &&
              ((H5Ldelete(output->file, output->path, H5P_DEFAULT) >= 0 &&
                (!ends || release_scales(output->file, old))) ||
               h5_fail(error, ERROR_CANNOT_CREATE, output->staged.label, "remove the old dataset"));
    h5_release(old);
    return removed;
}
