#include "formats/zarr/walk.h"

#include "core/io.h"
#include "formats/dataset/variable.h"
#include "formats/files/folders.h"

#include <errno.h>
#include <string.h>

typedef struct {
    NodeVisitor *visit;
    void *context;
    int depth;
    struct stat above[ZARR_DEEPEST + 1];
} Walk;

static bool walk_group(Walk *walk, const ZarrNode *group, Error *error);

static bool visit_member(Walk *walk, const ZarrNode *group, const char *name, Error *error)
{
    char path[PATH_MAX];
    char folder[PATH_MAX];
    if (!zarr_join(path, group->base.path, name, error) ||
        !zarr_join(folder, group->folder, name, error))
        return false;
    struct stat *status = &walk->above[walk->depth];
    if (stat(folder, status) != 0)
        return !is_io_failure(errno) || fail(error, ERROR_IO, "%s: %s", folder, strerror(errno));
    bool is_new = S_ISDIR(status->st_mode);
    for (int i = 0; i < walk->depth; i++)
        is_new &= !same_file(status, &walk->above[i]);
    Variable *member = NULL;
    bool done = !is_new || zarr_open_node(group->base.dataset, path, folder, &member, error);
    if (member)
        done = walk->visit(walk->context, (ZarrNode *)member, error) &&
               (!member->is_group || walk_group(walk, (ZarrNode *)member, error));
    variable_close(member);
    return done;
}

static bool walk_group(Walk *walk, const ZarrNode *group, Error *error)
{
    if (walk->depth == ZARR_DEEPEST)
        return fail(error, ERROR_DATA, "%s: lies over %d groups deep", group->folder, ZARR_DEEPEST);
    StringList names = {0};
    bool done = folder_list(group->folder, &names, error);
    walk->depth++;
    for (int i = 0; done && i < names.count; i++)
        done = visit_member(walk, group, names.items[i], error);
    walk->depth--;
    string_list_free(&names);
    return done;
}

bool zarr_walk(const ZarrNode *group, NodeVisitor *visit, void *context, Error *error)
{
    Walk walk = {.visit = visit, .context = context};
    return file_look_at(group->folder, walk.above, error) && walk_group(&walk, group, error);
}
