#include "formats/dataset/listing.h"

#include "formats/dataset/choice.h"
#include "formats/dataset/dataset_source.h"
#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"

#include <string.h>

/* So much for attributes is part of the fixed overhead. */
enum { FREE_BYTES = 16 << 20 };

static bool add_attributes(Variable *variable, ArrayInfo *info, Error *error)
{
    StringList names = {0};
    Text value = {0};
    bool added = variable_list_attributes(variable, false, &names, error);
    for (int i = 0; added && i < names.count; i++) {
        if (attribute_is_bookkeeping(names.items[i]))
            continue;
        variable_add_json(variable, names.items[i], &value);
        added = (!value.failed && string_list_add(&info->attribute_names, names.items[i]) &&
                 string_list_add(&info->attribute_values, value.length ? value.data : "null")) ||
                fail_no_memory(error);
        text_free(&value);
        value = (Text){0};
    }
    string_list_free(&names);
    return added;
}

static bool add_dimensions(Variable *variable, ArrayInfo *info, Error *error)
{
    int rank = info->shape.rank;
    bool added = true;
    for (int axis = 0; added && axis < rank; axis++) {
        Text name = {0};
        variable_axis(variable, variable->reversed ? rank - 1 - axis : axis, &name, NULL);
        added = !name.failed && string_list_add(&info->dimensions, text_string(&name));
        text_free(&name);
    }
    return added || fail_no_memory(error);
}

/* They borrow from `metadata`, which is the caller's to free. */
static bool add_ranges(Variable *variable, int64_t memory, Metadata **metadata, ArrayInfo *info,
                       Error *error)
{
    if (!(*metadata = allocate(sizeof **metadata, error)))
        return false;
    (*metadata)->in_memory = variable->dataset;
    return (variable_read_dimensions(variable, info->file, variable->path, *metadata) ||
            fail_no_memory(error)) &&
           coordinate_ranges_find(*metadata, memory, &info->ranges, error);
}

/* `info` has the names. */
static bool visit(Variable *variable, ArrayInfo info, bool is_alone, const CatalogVisitor *visitor,
                  Error *error)
{
    int64_t needed =
        variable_attribute_bytes(variable, visitor->memory) * ATTRIBUTES_AS_JSON - FREE_BYTES;
    if (needed > visitor->memory) {
        visitor->skip(visitor->context, info.file, needed);
        return true;
    }
    const DatasetFormat *format = variable->dataset->format;
    info.dtype = variable->dtype == DTYPE_NONE ? variable->type_name : dtype_name(variable->dtype);
    info.shape = variable->shape;
    info.chunks = variable->chunks;
    if (!format->describe)
        info.filters = variable->filters;
    Metadata *metadata = NULL;
    bool described = (!format->describe || format->describe(variable, &info, error)) &&
                     add_dimensions(variable, &info, error) &&
                     add_attributes(variable, &info, error) &&
                     (!(is_alone || variable->is_coordinates) || info.shapeless ||
                      add_ranges(variable, visitor->memory, &metadata, &info, error));
    if (variable->reversed) {
        info.shape = shape_reversed(&info.shape);
        info.chunks = shape_reversed(&info.chunks);
    }
    if (described)
        visitor->visit(visitor->context, &info);
    described = described && (!format->warn_of_storage || info.shapeless ||
                              format->warn_of_storage(variable, visitor->warnings, error));
    if (format->describe)
        string_list_free(&info.filters);
    metadata_free(metadata);
    string_list_free(&info.dimensions);
    string_list_free(&info.attribute_names);
    string_list_free(&info.attribute_values);
    return described;
}

static bool visit_item(const Variable *top, const Content *item, const CatalogVisitor *visitor,
                       Error *error)
{
    Dataset *dataset = top->dataset;
    const char *path = item->paths.items[0];
    ArrayInfo info = {.file = dataset->path,
                      .name = strcmp(path, "/") == 0 ? NULL : path,
                      .links = {item->paths.items + 1, item->paths.count - 1}};
    if (item->reach != REACH_DATASET) {
        info.dtype = item->reach == REACH_DANGLING ? "dangling link" : "unreadable link";
        info.shapeless = true;
        visitor->visit(visitor->context, &info);
        return true;
    }
    Variable *variable;
    if (!dataset_find(dataset, path, &variable, error))
        return false;
    if (!variable)
        return fail(error, ERROR_DATA, "%s: cannot open %s", dataset->label, path);
    info.is_placeholder = top->is_group && variable->is_placeholder;
    bool visited = visit(variable, info, !top->is_group, visitor, error);
    variable_close(variable);
    return visited;
}

bool dataset_list(const DatasetFormat *format, const ArrayName *name, Input *input,
                  const CatalogVisitor *visitor, Error *error)
{
    ArrayName found = *name;
    dataset_enter(format, name->label);
    Dataset *dataset = dataset_open(format, name->path, name->label, input, error);
    Variable *top = dataset ? dataset_look_up(dataset, &found, error) : NULL;
    Contents contents = {0};
    bool listed = top && (top->is_group ? format->list(top, &contents, error)
                                        : contents_add(&contents, REACH_DATASET, top->path) ||
                                              fail_no_memory(error));
    for (int i = 0; listed && i < contents.count; i++)
        listed = visit_item(top, &contents.item[i], visitor, error);
    contents_free(&contents);
    variable_close(top);
    dataset_close(dataset);
    return dataset_leave(format, listed, "read", error);
}
