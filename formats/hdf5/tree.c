#include "formats/hdf5/tree.h"

#include <string.h>

typedef struct {
    const char *prefix;
    StringList *paths;
} Search;

#if H5_VERSION_GE(1, 12, 0)
typedef H5O_info2_t ObjectInfo;
#define visit_objects H5Ovisit3
#define describe_object H5Oget_info3
#else
typedef H5O_info_t ObjectInfo;
#define visit_objects H5Ovisit2
#define describe_object H5Oget_info2
#endif

static herr_t note_dataset(hid_t group, const char *name, const ObjectInfo *info, void *context)
{
    (void)group;
    const Search *search = context;
    if (info->type != H5O_TYPE_DATASET)
        return 0;
    const char *prefix = search->prefix + strspn(search->prefix, "/");
    bool inside = strcmp(name, ".") != 0;
    bool needs_slash = inside && *prefix && prefix[strlen(prefix) - 1] != '/';
    Text path = {0};
    text_printf(&path, "/%s%s%s", prefix, needs_slash ? "/" : "", inside ? name : "");
    bool added = !path.failed && string_list_add(search->paths, path.data);
    text_free(&path);
    return added ? 0 : -1;
}

bool h5_find_datasets(hid_t group, const char *prefix, StringList *paths)
{
    return visit_objects(group, H5_INDEX_NAME, H5_ITER_INC, note_dataset, &(Search){prefix, paths},
                         H5O_INFO_BASIC) >= 0;
}

typedef struct {
    hobj_ref_t target;
    Text *name;
} LinkSearch;

static herr_t match_link(hid_t group, const char *path, const H5L_info_t *link, void *context)
{
    const LinkSearch *search = context;
    if (link->type != H5L_TYPE_HARD)
        return 0;
    haddr_t address = HADDR_UNDEF;
#if H5_VERSION_GE(1, 12, 0)
    H5VLnative_token_to_addr(group, link->u.token, &address);
#else
    (void)group;
    address = link->u.address;
#endif
    if (address != search->target)
        return 0;
    text_add(search->name, basename(path));
    return 1;
}

bool h5_may_be_linked(hid_t object, hobj_ref_t target, Text *name)
{
    return H5Lvisit_by_name(object, "/", H5_INDEX_NAME, H5_ITER_NATIVE, match_link,
                            &(LinkSearch){target, name}, H5P_DEFAULT) != 0;
}

int h5_link_count(hid_t object)
{
    ObjectInfo info;
    return describe_object(object, &info, H5O_INFO_BASIC) >= 0 ? (int)info.rc : 0;
}
