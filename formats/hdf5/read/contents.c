#include "formats/hdf5/read/contents.h"

#include "core/text.h"
#include "formats/hdf5/library/links.h"
#include "formats/hdf5/library/object_key.h"
#include "formats/hdf5/library/tree.h"
#include "formats/hdf5/outline/outline.h"

#include <string.h>

enum { A_GROUP = -1 };

typedef struct {
    Contents *contents;
    ObjectTable seen;    /* a dataset's place among the contents, or A_GROUP */
    StringList links;    /* the paths of the soft and external ones, which come last */
    const char *prefix;  /* of the group that is being walked */
    ObjectKey group_key; /* likewise */
} Walk;

static bool add_dataset(Walk *walk, ObjectKey key, const char *path)
{
    Contents *contents = walk->contents;
    const int64_t *place = object_table_add(&walk->seen, key, contents->count);
    return place &&
           (*place == contents->count
                ? contents_add(contents, REACH_DATASET, path)
                : *place == A_GROUP || string_list_add(&contents->item[*place].paths, path));
}

static herr_t note_link(hid_t group, const char *name, const H5L_info_t *link, void *context)
{
    Walk *walk = context;
    Text path = {0};
    h5_add_path(&path, walk->prefix, name);
    bool noted = !path.failed;
    if (noted && link->type == H5L_TYPE_HARD) {
        H5O_type_t type = h5_object_type(group, name);
        ObjectKey key = h5_link_key(group, link, walk->group_key);
        int place = walk->contents->count;
        noted = type == H5O_TYPE_DATASET ? add_dataset(walk, key, path.data)
                : type == H5O_TYPE_GROUP ? object_table_add(&walk->seen, key, A_GROUP) != NULL
                                         : type != H5O_TYPE_UNKNOWN;
        if (walk->contents->count > place && link->corder_valid)
            walk->contents->item[place].created = link->corder;
    } else if (noted) {
        noted = string_list_add(&walk->links, path.data);
    }
    text_free(&path);
    return noted ? 0 : -1;
}

static bool add_object(Walk *walk, hid_t object, const char *path)
{
    ObjectKey key = h5_object_key(object);
    if (H5Iget_type(object) == H5I_DATASET)
        return add_dataset(walk, key, path);
    if (H5Iget_type(object) != H5I_GROUP || object_table_find(&walk->seen, key))
        return true;
    walk->prefix = path;
    walk->group_key = key;
    return object_table_add(&walk->seen, key, A_GROUP) &&
           H5Lvisit(object, H5_INDEX_NAME, H5_ITER_INC, note_link, walk) >= 0;
}

/* `relative` is the link's path from `top`. */
static bool follow_link(Walk *walk, hid_t top, const char *path, const char *relative)
{
    hid_t object = h5_open_outlined(top, relative);
    if (object < 0)
        return contents_add(walk->contents,
                            h5_link_is_dangling(top, relative) ? REACH_DANGLING : REACH_UNREADABLE,
                            path);
    bool added = add_object(walk, object, path);
    h5_release(object);
    return added;
}

bool h5_list_contents(hid_t object, const char *prefix, Contents *contents)
{
    *contents = (Contents){0};
    Walk walk = {.contents = contents};
    Text top = {0};
    h5_add_path(&top, prefix, "");
    bool listed = !top.failed && add_object(&walk, object, top.data);
    for (int i = 0; listed && i < walk.links.count; i++) {
        const char *path = walk.links.items[i];
        listed = follow_link(&walk, object, path, path + top.length + (path[top.length] == '/'));
    }
    text_free(&top);
    string_list_free(&walk.links);
    object_table_free(&walk.seen);
    return listed;
}
