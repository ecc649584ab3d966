#include "formats/zarr/write/documents.h"

#include "core/element.h"
#include "core/io.h"
#include "formats/cf/inherited_attributes.h"
#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"
#include "formats/zarr/attributes.h"
#include "formats/zarr/walk.h"
#include "formats/zarr/zarr.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define ZARR2_CONSOLIDATED_FILE ".zmetadata"
#define ZARR3_CONSOLIDATED "consolidated_metadata"
#define BYTES_CODEC "{\"name\": \"bytes\", \"configuration\": {\"endian\": \"little\"}}"

static bool remove_file(const OutputStore *store, const char *folder, const char *name,
                        char path[PATH_MAX], Error *error)
{
    return zarr_join(path, folder, name, error) &&
           (unlink(path) == 0 || errno == ENOENT || staged_file_fail(&store->staged, error));
}

/* A file that is there may be a hard link into the old store, and so is never written to. */
static bool write_document(const OutputStore *store, const char *folder, const char *name,
                           const Text *json, Error *error)
{
    char path[PATH_MAX];
    return remove_file(store, folder, name, path, error) &&
           output_store_write(store, path, json->data, (int64_t)json->length, 0, error);
}

static bool check_readable(const OutputStore *store, const Text *json, Error *error)
{
    if (json->failed)
        return fail_no_memory(error);
    if (json->length > ZARR_MOST_METADATA_BYTES)
        return fail(error, ERROR_DATA, "%s: its attributes would take over %s", store->base.label,
                    size_text(ZARR_MOST_METADATA_BYTES).text);
    Json *document = json_parse(json->data, json->length, store->base.label, error);
    json_free(document);
    return document != NULL;
}

/* Ends the object in `json`, stores it, and empties the text. */
static bool store_object(const OutputStore *store, const ZarrNode *node, const char *name,
                         Text *json, Error *error)
{
    text_add(json, "}\n");
    bool done = check_readable(store, json, error) &&
                write_document(store, node->folder, name, json, error);
    text_clear(json);
    return done;
}

static bool has_fill_value(ZarrNode *array, Number *fill)
{
    return !dtype_is_complex(array->base.dtype) &&
           cf_read_fill_value(&array->base, array->base.dtype, fill);
}

void zarr_take_fill_value(ZarrNode *array)
{
    Number fill;
    if (has_fill_value(array, &fill))
        element_store(array->layout.fill, array->base.dtype, fill);
}

static void add_fill_value(const ZarrNode *array, Text *json)
{
    DType dtype = array->base.dtype;
    if (array->base.is_text || dtype_is_complex(dtype))
        text_add(json, array->base.is_text ? "\"\"" : "[0.0, 0.0]");
    else
        zarr_add_number(array->layout.fill, dtype, json);
}

static void add_dimensions(const ZarrNode *array, Text *json)
{
    const StringList *names = &array->base.dimensions;
    if (!zarr_has_dimension_names(array))
        return;
    zarr_add_name(array->version == 3 ? "dimension_names" : ZARR2_DIMENSIONS, json);
    text_add(json, "[");
    for (int axis = 0; axis < names->count; axis++) {
        text_add(json, axis > 0 ? ", " : "");
        text_add_json(json, names->items[axis]);
    }
    text_add(json, "]");
}

static void add_compressor(const ZarrNode *array, Text *json)
{
    const Codec *codec = array->layout.chain.codec[0];
    const unsigned *parameter = array->layout.chain.parameter[0];
    bool is_2 = array->version == 2;
    if (!codec) {
        text_add(json, "null");
        return;
    }
    text_printf(json, is_2 ? "{\"id\": \"%s\", " : "{\"name\": \"%s\", \"configuration\": {",
                codec->name);
    if (codec != &BLOSC_BITSHUFFLE_CODEC)
        text_printf(json, "\"level\": %u%s", parameter[0],
                    codec == &ZSTD_CODEC && !is_2 ? ", \"checksum\": false" : "");
    else
        text_printf(json, "\"cname\": \"lz4\", \"clevel\": %u, \"blocksize\": 0, \"shuffle\": %s",
                    parameter[0], is_2 ? "2" : "\"bitshuffle\"");
    if (codec == &BLOSC_BITSHUFFLE_CODEC && !is_2)
        text_printf(json, ", \"typesize\": %u", parameter[1]);
    text_add(json, is_2 ? "}" : "}}");
}

static void add_array_2(ZarrNode *array, Text *json)
{
    const Variable *variable = &array->base;
    DType dtype = variable->dtype;
    text_printf(json, ",\n \"shape\": %s,\n \"chunks\": %s,\n \"order\": \"C\",\n",
                shape_list_text(&variable->shape).text, shape_list_text(&variable->chunks).text);
    if (variable->is_text)
        text_add(json, " \"dtype\": \"|O\",\n \"filters\": [{\"id\": \"vlen-utf8\"}],\n");
    else
        text_printf(json, " \"dtype\": \"%c%c%d\",\n \"filters\": null,\n",
                    dtype_size(dtype) == 1 ? '|' : '<', dtype_kind(dtype), dtype_size(dtype));
    text_add(json, " \"compressor\": ");
    add_compressor(array, json);
    text_add(json, ",\n");
    /* xarray would take any other for missing. */
    text_add(json, " \"fill_value\": ");
    if (has_fill_value(array, &(Number){0}))
        add_fill_value(array, json);
    else
        text_add(json, "null");
}

static void add_chunk_codecs(const ZarrNode *array, Text *json)
{
    text_add(json, array->base.is_text ? "[{\"name\": \"vlen-utf8\", \"configuration\": {}}"
                                       : "[" BYTES_CODEC);
    if (array->layout.chain.length > 0) {
        text_add(json, ", ");
        add_compressor(array, json);
    }
    text_add(json, "]");
}

static void add_array_3(const ZarrNode *array, Text *json)
{
    const Variable *variable = &array->base;
    const Shape *shards = &array->layout.sharding.shape;
    text_printf(json,
                ",\n \"shape\": %s,\n \"data_type\": \"%s\",\n"
                " \"chunk_grid\": {\"name\": \"regular\", \"configuration\": "
                "{\"chunk_shape\": %s}},\n"
                " \"chunk_key_encoding\": {\"name\": \"default\", \"configuration\": "
                "{\"separator\": \"/\"}},\n \"codecs\": ",
                shape_list_text(&variable->shape).text,
                variable->is_text ? "string" : dtype_name(variable->dtype),
                shape_list_text(shards->rank > 0 ? shards : &variable->chunks).text);
    if (shards->rank > 0)
        text_printf(json,
                    "[{\"name\": \"sharding_indexed\", \"configuration\": {\"chunk_shape\": %s,\n"
                    "  \"index_codecs\": [" BYTES_CODEC ", {\"name\": \"crc32c\"}],\n"
                    "  \"index_location\": \"end\",\n  \"codecs\": ",
                    shape_list_text(&variable->chunks).text);
    add_chunk_codecs(array, json);
    text_printf(json, "%s,\n \"fill_value\": ", shards->rank > 0 ? "}}]" : "");
    add_fill_value(array, json);
    add_dimensions(array, json);
}

static bool write_node_2(const OutputStore *store, ZarrNode *node, Text *json, Error *error)
{
    bool is_group = node->base.is_group;
    text_add(json, "{\"zarr_format\": 2");
    if (!is_group)
        add_array_2(node, json);
    if (!store_object(store, node, is_group ? ZARR2_GROUP_FILE : ZARR2_ARRAY_FILE, json, error))
        return false;
    text_add(json, "{");
    if (!is_group)
        add_dimensions(node, json);
    zarr_add_attributes(node, json);
    return store_object(store, node, ZARR2_ATTRIBUTES_FILE, json, error);
}

static bool write_node_3(const OutputStore *store, const ZarrNode *node, Text *json, Error *error)
{
    text_printf(json, "{\"zarr_format\": 3, \"node_type\": \"%s\"",
                node->base.is_group ? "group" : "array");
    if (!node->base.is_group)
        add_array_3(node, json);
    text_add(json, ",\n \"attributes\": {");
    zarr_add_attributes(node, json);
    text_add(json, "}");
    return store_object(store, node, ZARR3_FILE, json, error);
}

bool zarr_write_node(const OutputStore *store, ZarrNode *node, Error *error)
{
    if (node->base.attributes.names.count > ZARR_MOST_ATTRIBUTES)
        return fail(error, ERROR_DATA, "%s: would have over %d attributes", store->base.label,
                    ZARR_MOST_ATTRIBUTES);
    Text json = {0};
    bool done = node->version == 3 ? write_node_3(store, node, &json, error)
                                   : write_node_2(store, node, &json, error);
    text_free(&json);
    return done;
}

static void add_coordinates(Variable *array, Text *json)
{
    if (!variable_has(array, "coordinates"))
        return;
    zarr_add_name("coordinates", json);
    variable_add_json(array, "coordinates", json);
}

/* Adds the members of an old array's document, or of its attributes, but for the dimensions. */
static void add_amended(ZarrNode *old, Json *object, bool are_attributes, Text *json)
{
    const char *dimensions = old->version == 2 ? ZARR2_DIMENSIONS
                             : are_attributes  ? NULL
                                               : "dimension_names";
    for (JsonMember member = {0}; object && json_next_member(object, &member);) {
        if (are_attributes && strcmp(member.name, "coordinates") == 0) {
            add_coordinates(&old->base, json);
        } else if (!are_attributes && strcmp(member.name, "attributes") == 0) {
            zarr_add_name(member.name, json);
            text_add(json, "{");
            add_amended(old, member.value, true, json);
            text_add(json, "}");
        } else if (!dimensions || strcmp(member.name, dimensions) != 0) {
            zarr_add_name(member.name, json);
            json_add_text(member.value, json);
        }
    }
}

/* Writes an old array's document again, with the dimensions and coordinates that it has now. */
static bool rewrite_document(const OutputStore *store, ZarrNode *old, Error *error)
{
    const char *file = old->version == 3 ? ZARR3_FILE : ZARR2_ATTRIBUTES_FILE;
    char folder[PATH_MAX];
    Json *document = NULL;
    Text json = {0};
    bool done = zarr_join(folder, store->staged.hidden, old->base.path, error) &&
                zarr_read_document(old->folder, file, &document, error);
    text_add(&json, "{");
    add_dimensions(old, &json);
    add_amended(old, document, old->version == 2, &json);
    text_add(&json, "}\n");
    done = done && check_readable(store, &json, error) &&
           write_document(store, folder, file, &json, error);
    text_free(&json);
    json_free(document);
    return done;
}

bool zarr_amend_old_arrays(const OutputStore *store, Error *error)
{
    for (int i = 0; i < store->nodes; i++) {
        const Variable *array = &store->node[i]->base;
        bool is_changed = string_list_has(&store->amended, array->path);
        for (int k = 0; array->dataset != &store->base && k < store->renamed.count; k++)
            is_changed |= paths_are_siblings(array->path, store->renamed.items[k]) &&
                          has_dimension(array, basename(store->renamed.items[k]));
        if (is_changed && !rewrite_document(store, store->node[i], error))
            return false;
    }
    return true;
}

typedef struct {
    const OutputStore *store;
    Text json;
} Gathering;

/* Adds an object without its closing brace, and without consolidated metadata. */
static void add_members(Json *document, Text *json)
{
    text_add(json, "{");
    for (JsonMember member = {0}; json_next_member(document, &member);) {
        if (strcmp(member.name, ZARR3_CONSOLIDATED) != 0) {
            zarr_add_name(member.name, json);
            json_add_text(member.value, json);
        }
    }
}

static bool gather_2(Gathering *self, const ZarrNode *node, const char *name, Error *error)
{
    char key[PATH_MAX];
    Json *document = NULL;
    bool done = zarr_join(key, node->base.path, name, error) &&
                zarr_read_document(node->folder, name, &document, error);
    if (document) {
        zarr_add_name(key + 1, &self->json);
        json_add_text(document, &self->json);
    }
    json_free(document);
    return done;
}

/* A group that is a symbolic link lies outside the staged folder, and is not ours to change. */
static bool is_above_a_new_node(const OutputStore *store, const ZarrNode *group)
{
    size_t length = strlen(group->base.path);
    for (int i = 0; i < store->nodes; i++) {
        const Variable *own = &store->node[i]->base;
        if (own->dataset == &store->base && strncmp(own->path, group->base.path, length) == 0 &&
            own->path[length] == '/')
            return true;
    }
    return false;
}

static bool gather_3(Gathering *self, const ZarrNode *node, Error *error)
{
    Json *document;
    Text own = {0};
    bool done = zarr_read_document(node->folder, ZARR3_FILE, &document, error);
    add_members(document, &own);
    zarr_add_name(node->base.path + 1, &self->json);
    text_printf(&self->json, "%s}\n", text_string(&own));
    self->json.failed |= own.failed;
    if (json_member(document, ZARR3_CONSOLIDATED) && is_above_a_new_node(self->store, node))
        done = store_object(self->store, node, ZARR3_FILE, &own, error);
    text_free(&own);
    json_free(document);
    return done;
}

static bool gather(void *context, ZarrNode *node, Error *error)
{
    Gathering *self = context;
    char path[PATH_MAX];
    if (self->json.length > ZARR_MOST_METADATA_BYTES) {
        /* It will be left out, so it need not grow. */
        self->json.length = ZARR_MOST_METADATA_BYTES + 1;
    }
    if (node->version != self->store->version)
        return true;
    if (node->version == 3)
        return gather_3(self, node, error);
    return gather_2(self, node, node->base.is_group ? ZARR2_GROUP_FILE : ZARR2_ARRAY_FILE, error) &&
           gather_2(self, node, ZARR2_ATTRIBUTES_FILE, error) &&
           (!is_above_a_new_node(self->store, node) ||
            remove_file(self->store, node->folder, ZARR2_CONSOLIDATED_FILE, path, error));
}

static bool consolidate_2(Gathering *self, ZarrNode *root, Error *error)
{
    char path[PATH_MAX];
    text_add(&self->json, "{\"zarr_consolidated_format\": 1, \"metadata\": {");
    if (!gather(self, root, error) || !zarr_walk(root, gather, self, error) ||
        !remove_file(self->store, root->folder, ZARR2_CONSOLIDATED_FILE, path, error))
        return false;
    text_add(&self->json, "}");
    return store_object(self->store, root, ZARR2_CONSOLIDATED_FILE, &self->json, error) ||
           error->kind == ERROR_DATA;
}

static bool consolidate_3(Gathering *self, const ZarrNode *root, Error *error)
{
    Json *document;
    if (!zarr_read_document(root->folder, ZARR3_FILE, &document, error))
        return false;
    add_members(document, &self->json);
    text_add(&self->json, ",\n\"" ZARR3_CONSOLIDATED "\": {\"kind\": \"inline\", "
                          "\"must_understand\": false, \"metadata\": {");
    bool is_gathered = zarr_walk(root, gather, self, error);
    text_add(&self->json, "}}");
    bool done = is_gathered && store_object(self->store, root, ZARR3_FILE, &self->json, error);
    if (is_gathered && !done && error->kind == ERROR_DATA) {
        add_members(document, &self->json);
        done = store_object(self->store, root, ZARR3_FILE, &self->json, error);
    }
    json_free(document);
    return done;
}

/* A store whose metadata would be too large in one file goes without. */
bool zarr_consolidate(const OutputStore *store, Error *error)
{
    Gathering self = {.store = store};
    Dataset *dataset = dataset_open(&ZARR_FORMAT, store->base.path, store->base.label, NULL, error);
    Variable *root = NULL;
    bool done = dataset && dataset_find(dataset, "/", &root, error);
    if (root && root->is_group)
        done = store->version == 3 ? consolidate_3(&self, (ZarrNode *)root, error)
                                   : consolidate_2(&self, (ZarrNode *)root, error);
    variable_close(root);
    dataset_close(dataset);
    text_free(&self.json);
    return done;
}
