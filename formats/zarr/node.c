#include "formats/zarr/node.h"

#include "core/io.h"
#include "formats/dataset/variable.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool zarr_join(char path[PATH_MAX], const char *folder, const char *name, Error *error)
{
    name += name[0] == '/';
    bool needs_slash = name[0] && folder[0] && folder[strlen(folder) - 1] != '/';
    return snprintf(path, PATH_MAX, "%s%s%s", folder, needs_slash ? "/" : "", name) < PATH_MAX ||
           fail(error, ERROR_DATA, "%s: the path of %s in it is too long", folder, name);
}

bool zarr_is_node(const char *folder)
{
    static const char *const FILES[] = {ZARR3_FILE, ZARR2_ARRAY_FILE, ZARR2_GROUP_FILE, NULL};
    char path[PATH_MAX];
    Error ignored;
    for (const char *const *name = FILES; *name && zarr_join(path, folder, *name, &ignored); name++)
        if (access(path, F_OK) == 0)
            return true;
    return false;
}

static Json *parse_file(int fd, const char *path, Error *error)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return (void)fail(error, ERROR_IO, "%s: %s", path, strerror(errno)), NULL;
    if (!S_ISREG(status.st_mode) || status.st_size > ZARR_MOST_METADATA_BYTES) {
        error_set(error, ERROR_DATA, "%s: metadata must be a plain file of at most %s", path,
                  size_text(ZARR_MOST_METADATA_BYTES).text);
        return NULL;
    }
    char *text = allocate((size_t)status.st_size + 1, error);
    int64_t length = text ? read_at(fd, text, status.st_size, 0) : -1;
    if (text && length < 0)
        error_set(error, ERROR_IO, "%s: cannot read: %s", path, strerror(errno));
    /* Some editors begin a file with a byte order mark. */
    int64_t mark = length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    Json *document =
        length < 0 ? NULL : json_parse(text + mark, (size_t)(length - mark), path, error);
    free(text);
    return document;
}

bool zarr_read_document(const char *folder, const char *name, Json **document, Error *error)
{
    char path[PATH_MAX];
    *document = NULL;
    if (!zarr_join(path, folder, name, error))
        return false;
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG ||
               fail(error, is_io_failure(errno) ? ERROR_IO : ERROR_NOT_FOUND, "%s: %s", path,
                    strerror(errno));
    *document = parse_file(fd, path, error);
    close(fd);
    return *document != NULL;
}

bool zarr_open_node(Dataset *dataset, const char *path, const char *folder, Variable **found,
                    Error *error)
{
    Json *document;
    Json *attributes = NULL;
    bool done = zarr_read_document(folder, ZARR3_FILE, &document, error);
    int version = document ? 3 : 2;
    done = done && (document || zarr_read_document(folder, ZARR2_ARRAY_FILE, &document, error));
    bool is_group = !document;
    done = done && (document || zarr_read_document(folder, ZARR2_GROUP_FILE, &document, error));
    if (document && version == 2)
        done = zarr_read_document(folder, ZARR2_ATTRIBUTES_FILE, &attributes, error);
    ZarrNode *node = NULL;
    if (done && document && (done = (node = variable_create(dataset, path, sizeof *node, error)))) {
        node->version = version;
        node->base.is_group = is_group;
        snprintf(node->folder, sizeof node->folder, "%s", folder);
        done = zarr_describe_node(node, document, attributes, error);
    }
    json_free(attributes);
    json_free(document);
    if (!done)
        variable_close((Variable *)node);
    *found = done ? (Variable *)node : NULL;
    return done;
}

bool zarr_has_dimension_names(const ZarrNode *node)
{
    return node->base.dimensions.count > 0 || node->base.path[1];
}

bool zarr_fail_member(const ZarrNode *node, const char *member, Error *error)
{
    return fail(error, ERROR_DATA, "%s: its Zarr %d metadata has no valid %s", node->folder,
                node->version, member);
}

void zarr_note_obstacle(ZarrNode *node, const char *kind, const char *name)
{
    if (!node->obstacle[0])
        snprintf(node->obstacle, sizeof node->obstacle, "%s '%.60s'", kind, name);
}

bool zarr_read_shape(const Json *list, int64_t least, Shape *shape)
{
    if (json_kind(list) != JSON_ARRAY || json_length(list) > MAX_RANK)
        return false;
    shape->rank = (int)json_length(list);
    for (int axis = 0; axis < shape->rank; axis++) {
        Number extent;
        if (!json_number(json_item(list, axis), &extent) || !number_cast(&extent, DTYPE_INT64) ||
            (shape->dim[axis] = (int64_t)number_bits(extent)) < least)
            return false;
    }
    return true;
}

const char *zarr_extension_name(Json *extension)
{
    return json_string(json_kind(extension) == JSON_OBJECT ? json_member(extension, "name")
                                                           : extension);
}

Json *zarr_setting(const Json *extension, const char *name)
{
    return json_member(json_member(extension, "configuration"), name);
}
