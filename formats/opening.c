/* Opens or lists what a name stands for: the stored array, sliced, unpacked and joined. */
#include "formats/dataset/dataset_source.h"
#include "formats/dataset/listing.h"
#include "formats/dataset/variable_pattern.h"
#include "formats/input_formats.h"
#include "formats/views/joined_source.h"
#include "formats/views/nat_watch.h"
#include "formats/views/unpacked_source.h"

#include <math.h>
#include <string.h>

/* Takes `input` over on success. */
static Source *open_stored(const InputFormat *format, const ArrayName *name, Input *input,
                           Error *error)
{
    if (!format->dataset)
        return format->open(name, input, error);
    Source *source = dataset_source_open(format->dataset, name, input, error);
    if (source)
        input_close(input);
    return source;
}

/* Takes `stored` over. */
static Source *unpack(Source *stored, const ArrayName *name, Error *error)
{
    Packing *packing = &stored->packing;
    Number mark = name->missing;
    bool is_bit = stored->dtype == DTYPE_BOOL;
    if (name->has_missing && !packing_cast_mark(&mark, dtype_with_other_sign(stored->dtype),
                                                is_bit ? DTYPE_UINT8 : stored->dtype)) {
        error_set(error, ERROR_DATA, "%s: holds %s, which cannot be that missing value",
                  name->label, dtype_name(stored->dtype));
        source_close(stored);
        return NULL;
    }
    if (name->has_missing)
        packing->marks.value[packing->marks.count++] = mark;
    packing->masks |= name->has_missing && !isnan(mark.real);
    return unpacked_source_open(stored, name->widened, error);
}

static Source *open_file(const ArrayName *name, Input *input, Error *error)
{
    const InputFormat *format = input_format_find(name, &input, error);
    Source *source = format ? open_stored(format, name, input, error) : NULL;
    if (!source)
        input_close(input);
    if (source && name->slice.items)
        source = slice_open(source, &name->slice, name->memory, name->warnings, error);
    return source ? unpack(source, name, error) : NULL;
}

static Source *open_member(const ArrayName *name, Error *error)
{
    return open_file(name, NULL, error);
}

static bool match_datasets(const ArrayName *name, StringList *datasets, Error *error)
{
    /* Looking into a pipe would use it up. */
    struct stat status;
    if (!variable_pattern_has_wildcard(name->dataset) || strcmp(name->path, "-") == 0 ||
        (stat(name->path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)))
        return true;
    Input *input = NULL;
    const InputFormat *format = input_format_find(name, &input, error);
    bool listed = format && (!format->dataset ||
                             variable_pattern_list(format->dataset, name, input, datasets, error));
    input_close(input);
    return listed;
}

/* Sets `joins` to whether the name stands for arrays that are to be joined. */
static bool learn_joining(const ArrayName *name, bool *joins, Error *error)
{
    StringList datasets = {0};
    *joins = name->is_pattern || name->join.is_given;
    bool is_known = *joins || match_datasets(name, &datasets, error);
    *joins |= datasets.count > 0;
    string_list_free(&datasets);
    return is_known;
}

Source *source_open(const ArrayName *name, Input *input, StringList *matches, Error *error)
{
    bool joins;
    bool is_known = learn_joining(name, &joins, error);
    if (is_known && !joins)
        return nat_watch_open(open_file(name, input, error), name->warnings, error);
    input_close(input);
    Source *joined =
        is_known ? joined_source_open(name, matches, match_datasets, open_member, error) : NULL;
    if (joined && name->slice.items)
        joined = slice_open(joined, &name->slice, name->memory, name->warnings, error);
    return nat_watch_open(joined, name->warnings, error);
}

/* Visits the one array of a source, and closes that. False for NULL. */
static bool list_source(Source *source, const ArrayName *name, bool gunzipped,
                        const CatalogVisitor *visitor, Error *error)
{
    if (!source)
        return false;
    char gzip[] = "gzip";
    char *filters[] = {gzip};
    char unnamed[] = "";
    char *dimensions[MAX_RANK];
    int rank = source->metadata ? source->shape.rank : 0;
    for (int axis = 0; axis < rank; axis++) {
        const char *own = source->metadata->dimension[axis].name;
        dimensions[axis] = own ? (char *)own : unnamed;
    }
    ArrayInfo info = {.file = name->path,
                      .name = name->dataset[0] ? name->dataset : NULL,
                      .dtype = dtype_name(source->dtype),
                      .shape = source_shape(source),
                      .filters = {filters, gunzipped},
                      .dimensions = {dimensions, rank}};
    bool listed = coordinate_ranges_find(source->metadata, visitor->memory, &info.ranges, error);
    if (listed)
        visitor->visit(visitor->context, &info);
    listed = listed && source_warn_of_shortfalls(source, false, visitor->warnings, error);
    source_close(source);
    return listed;
}

bool catalog_list(const char *name, const CatalogVisitor *visitor, Error *error)
{
    ArrayName parsed;
    if (!array_name_parse(name, &parsed, error))
        return false;
    parsed.warnings = visitor->warnings;
    parsed.memory = visitor->memory;
    bool joins;
    if (!array_name_warn(&parsed, error) || !learn_joining(&parsed, &joins, error))
        return false;
    if (joins)
        return list_source(source_open(&parsed, NULL, NULL, error), &parsed, false, visitor, error);
    Input *input = NULL;
    const InputFormat *format = input_format_find(&parsed, &input, error);
    bool lists = format && (format->dataset || format->list) && !parsed.slice.items;
    Source *source = format && !lists ? open_stored(format, &parsed, input, error) : NULL;
    if (!source) {
        bool listed =
            lists && (format->list ? format->list(&parsed, input, visitor, error)
                                   : dataset_list(format->dataset, &parsed, input, visitor, error));
        input_close(input);
        return listed;
    }
    bool gunzipped = !source->metadata && input_is_gunzipped(input);
    source = parsed.slice.items
                 ? slice_open(source, &parsed.slice, parsed.memory, parsed.warnings, error)
                 : source;
    return list_source(source, &parsed, gunzipped, visitor, error);
}
