#include "formats/hdf5/library/tree.h"

#include "formats/hdf5/library/last_link.h"
#include "formats/hdf5/library/object_key.h"

#include <string.h>

#if H5_VERSION_GE(1, 12, 0)
typedef H5O_info2_t ObjectInfo;
#define visit_objects H5Ovisit3
#define describe_object H5Oget_info3
#define describe_named_object H5Oget_info_by_name3
#else
typedef H5O_info_t ObjectInfo;
#define visit_objects H5Ovisit2
#define describe_object H5Oget_info2
#define describe_named_object H5Oget_info_by_name2
#endif

void h5_add_path(Text *path, const char *prefix, const char *name)
{
    prefix += strspn(prefix, "/");
    bool needs_slash = *name && *prefix && prefix[strlen(prefix) - 1] != '/';
    text_printf(path, "/%s%s%s", prefix, needs_slash ? "/" : "", name + strspn(name, "/"));
}

static bool describe_target(hid_t location, const char *path, hid_t access, ObjectInfo *info)
{
    H5Place place = h5_pass_last_links(location, path, access);
    bool found =
        describe_named_object(place.location, place.path, info, H5O_INFO_BASIC, access) >= 0;
    h5_release(place.location);
    return found;
}

H5O_type_t h5_object_type(hid_t group, const char *name)
{
    ObjectInfo info;
    return describe_target(group, name, H5P_DEFAULT, &info) ? info.type : H5O_TYPE_UNKNOWN;
}

bool h5_locate_dataset(hid_t location, const char *path, hid_t access, const hid_t *file,
                       uint64_t *address)
{
    ObjectInfo info;
    ObjectInfo root;
    if (!describe_target(location, path, access, &info) || info.type != H5O_TYPE_DATASET ||
        describe_object(*file, &root, H5O_INFO_BASIC) < 0 || root.fileno != info.fileno)
        return false;
#if H5_VERSION_GE(1, 12, 0)
    haddr_t own = HADDR_UNDEF;
    H5VLnative_token_to_addr(*file, info.token, &own);
    *address = own;
#else
    *address = info.addr;
#endif
    return true;
}

static herr_t note_dataset(hid_t file, const char *name, const ObjectInfo *info, void *paths)
{
    (void)file;
    if (info->type != H5O_TYPE_DATASET)
        return 0;
    Text path = {0};
    h5_add_path(&path, "", name);
    bool added = !path.failed && string_list_add(paths, path.data);
    text_free(&path);
    return added ? 0 : -1;
}

bool h5_find_datasets(hid_t file, StringList *paths)
{
    return visit_objects(file, H5_INDEX_NAME, H5_ITER_INC, note_dataset, paths, H5O_INFO_BASIC) >=
           0;
}

typedef struct {
    hobj_ref_t target;
    Text *name;
} LinkSearch;

static herr_t match_link(hid_t group, const char *path, const H5L_info_t *link, void *context)
{
    const LinkSearch *search = context;
    if (link->type != H5L_TYPE_HARD ||
        h5_link_key(group, link, (ObjectKey){0}).address != search->target)
        return 0;
    text_add(search->name, basename(path));
    return 1;
}

bool h5_may_be_linked(hid_t object, hobj_ref_t target, Text *name)
{
    return H5Lvisit_by_name(object, "/", H5_INDEX_NAME, H5_ITER_NATIVE, match_link,
                            &(LinkSearch){target, name}, H5P_DEFAULT) != 0;
}

bool h5_add_name_at_root(hid_t object, Text *name)
{
    LinkSearch search = {0, name};
    return h5_link_count(object) == 1 &&
           H5Rcreate(&search.target, object, ".", H5R_OBJECT, -1) >= 0 &&
           H5Literate_by_name(object, "/", H5_INDEX_NAME, H5_ITER_NATIVE, NULL, match_link, &search,
                              H5P_DEFAULT) > 0;
}

int h5_link_count(hid_t object)
{
    ObjectInfo info;
    return describe_object(object, &info, H5O_INFO_BASIC) >= 0 ? (int)info.rc : 0;
}

hid_t h5_open_if_hard(hid_t file, const char *path)
{
    H5L_info_t link;
    bool is_hard = H5Lexists(file, path, H5P_DEFAULT) > 0 &&
                   H5Lget_info(file, path, &link, H5P_DEFAULT) >= 0 && link.type == H5L_TYPE_HARD;
    return is_hard ? H5Oopen(file, path, H5P_DEFAULT) : H5I_INVALID_HID;
}
