#include "formats/zarr/ome.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The axes of the image that has a resolution of that name, or NULL. */
static Json *find_axes(const Json *attributes, const char *name)
{
    const Json *images = json_member(attributes, "multiscales");
    for (int64_t i = 0; i < json_length(images); i++) {
        const Json *levels = json_member(json_item(images, i), "datasets");
        for (int64_t level = 0; level < json_length(levels); level++)
            if (strcmp(json_string(json_member(json_item(levels, level), "path")), name) == 0)
                return json_member(json_item(images, i), "axes");
    }
    return NULL;
}

bool zarr_take_ome_axes(ZarrNode *node, Error *error)
{
    Variable *array = &node->base;
    if (node->version != 2 || array->is_group || array->dimensions.count > 0)
        return true;
    /* The array may be named by its own folder, in any spelling. */
    char group[PATH_MAX];
    if (!realpath(node->folder, group))
        return errno != ENOMEM || fail_no_memory(error);
    char *name = strrchr(group, '/');
    *name++ = '\0';
    Json *attributes;
    Error cause = {0};
    /* The array is whole without its group. */
    if (!zarr_read_document(group, ZARR2_ATTRIBUTES_FILE, &attributes, &cause))
        return cause.kind == ERROR_DATA || cause.kind == ERROR_NOT_FOUND ||
               fail(error, cause.kind, "%s", cause.message);
    const Json *axes = find_axes(attributes, name);
    bool named = true;
    /* An axis is a name in 0.3, and then an object with one. */
    for (int axis = 0; named && json_length(axes) == array->shape.rank && axis < array->shape.rank;
         axis++)
        named = string_list_add(&array->dimensions, zarr_extension_name(json_item(axes, axis)));
    json_free(attributes);
    return named || fail_no_memory(error);
}
