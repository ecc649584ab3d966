#include "formats/hdf5/scales/scale_users.h"

#include "formats/hdf5/library/tree.h"
#include "formats/hdf5/scales/scales.h"

#include <stdlib.h>

typedef struct {
    hobj_ref_t scale;
    hid_t dataset;
    ScaleUsers *users;
    bool failed;
} UserSearch;

static void note_use(void *context, int axis, const hobj_ref_t *scale)
{
    UserSearch *search = context;
    ScaleUsers *users = search->users;
    if (*scale != search->scale)
        return;
    ScaleUser *items =
        note_allocation(realloc(users->items, ((size_t)users->count + 1) * sizeof *items));
    if (items) {
        users->items = items;
        items[users->count].axis = axis;
    }
    if (items && H5Rcreate(&items[users->count].dataset, search->dataset, ".", H5R_OBJECT, -1) >= 0)
        users->count++;
    else
        search->failed = true;
}

bool h5_find_scale_users(hid_t file, hid_t scale, ScaleUsers *users)
{
    *users = (ScaleUsers){0};
    UserSearch search = {.users = users};
    StringList paths = {0};
    search.failed =
        H5Rcreate(&search.scale, scale, ".", H5R_OBJECT, -1) < 0 || !h5_find_datasets(file, &paths);
    for (int i = 0; !search.failed && i < paths.count; i++) {
        /* A virtual dataset may take much memory to open. */
        if (H5Aexists_by_name(file, paths.items[i], "DIMENSION_LIST", H5P_DEFAULT) == 0)
            continue;
        search.dataset = H5Dopen2(file, paths.items[i], H5P_DEFAULT);
        search.failed = search.dataset < 0;
        if (!search.failed)
            h5_visit_scales(search.dataset, note_use, &search);
        h5_release(search.dataset);
    }
    string_list_free(&paths);
    return !search.failed;
}

hid_t h5_open_user(hid_t file, const ScaleUser *user)
{
    return H5Rdereference2(file, H5P_DEFAULT, H5R_OBJECT, &user->dataset);
}
