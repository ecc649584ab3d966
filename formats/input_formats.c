/* The table of input formats, and the choice among them by content. */
#include "core/sizes.h"
#include "formats/catalog.h"
#include "formats/flat_source.h"
#include "formats/foreign.h"
#include "formats/hdf5/hdf5.h"
#include "formats/joined_source.h"
#include "formats/npy.h"
#include "formats/unpacked_source.h"

#include <math.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const char *name;
    /* `head` holds the first INPUT_MAX_PEEK bytes, padded with zeros. */
    bool (*recognise)(const Input *input, const char *head, bool *found, Error *error);
    /* On success the source owns `input`. */
    Source *(*open)(const ArrayName *name, Input *input, Error *error);
    /* NULL if a file holds one array. */
    bool (*list)(const ArrayName *name, const Input *input, const CatalogVisitor *visitor,
                 Error *error);
} InputFormat;

static Source *raw_open(const ArrayName *name, Input *input, Error *error)
{
    Source layout = {
        .label = name->label,
        .dtype = name->dtype,
        .shape = name->fortran_order ? shape_reversed(&name->shape) : name->shape,
        .swapped = name->big_endian,
        .reversed = name->fortran_order,
    };
    return flat_source_open(&layout, input, name->skip, SURPLUS_REFUSED, error);
}

static const InputFormat RAW = {"raw", NULL, raw_open, NULL};

static const InputFormat SELF_DESCRIBING[] = {
    {".npy", npy_recognise, npy_open, NULL},
    {"HDF5", hdf5_recognise, hdf5_open, hdf5_list},
};

static bool wants_gunzip(const ArrayName *name, const char *head)
{
    if (name->gzip != GZIP_BY_NAME)
        return name->gzip == GZIP_YES;
    if (name->dtype == DTYPE_NONE)
        return memcmp(head, "\x1f\x8b", 2) == 0;
    /* Raw data may begin with any bytes, so only its name can tell. */
    const char *extension = strrchr(name->path, '.');
    return extension && strcasecmp(extension, ".gz") == 0;
}

static bool peek_content(const ArrayName *name, Input *input, char *head, int64_t *length,
                         Error *error)
{
    *length = input_peek(input, head, INPUT_MAX_PEEK, error);
    if (*length >= 0 && wants_gunzip(name, head)) {
        memset(head, 0, INPUT_MAX_PEEK);
        *length = input_gunzip(input, error) ? input_peek(input, head, INPUT_MAX_PEEK, error) : -1;
    }
    return *length >= 0;
}

static const InputFormat *identify(const ArrayName *name, Input *input, Error *error)
{
    char head[INPUT_MAX_PEEK] = {0};
    int64_t length;
    if (!peek_content(name, input, head, &length, error))
        return NULL;
    const InputFormat *found = NULL;
    for (int i = 0; i < COUNT_OF(SELF_DESCRIBING) && !found; i++) {
        bool matches;
        if (!SELF_DESCRIBING[i].recognise(input, head, &matches, error))
            return NULL;
        found = matches ? &SELF_DESCRIBING[i] : NULL;
    }

    bool declared_raw = name->dtype != DTYPE_NONE;
    if (declared_raw && (!found || name->skip_given))
        return &RAW;
    if (declared_raw)
        error_set(error, ERROR_USAGE,
                  "%s: this is %s content, and dtype= would read its header as data; drop "
                  "dtype=, or give skip= as well",
                  name->label, found->name);
    else if (length == 0)
        error_set(error, ERROR_DATA, "%s: is empty", name->label);
    else if (!found && foreign_file_advice(head, length))
        error_set(error, ERROR_DATA, "%s: %s", name->label, foreign_file_advice(head, length));
    else if (!found)
        error_set(error, ERROR_DATA,
                  "%s: neither HDF5 nor .npy; if it is raw data, give its type, as in "
                  "%s:dtype=float32",
                  name->label, name->path);
    else if (name->dataset[0] && !found->list)
        error_set(error, ERROR_USAGE, "%s: a %s file has no datasets; drop ':%s'", name->label,
                  found->name, name->dataset);
    else
        return found;
    return NULL;
}

static const InputFormat *open_input(const ArrayName *name, Input **input, Error *error)
{
    *input = *input ? *input : input_open(name->path, name->label, error);
    return *input ? identify(name, *input, error) : NULL;
}

/* Takes `stored` over. */
static Source *unpack(Source *stored, const ArrayName *name, Error *error)
{
    bool is_whole =
        dtype_is_float(stored->dtype) || name->missing.real == floor(name->missing.real);
    if (name->has_missing && !(is_whole && can_be_stored(name->missing, stored->dtype))) {
        error_set(error, ERROR_DATA, "%s: holds %s, which cannot be that missing value",
                  name->label, dtype_name(stored->dtype));
        source_close(stored);
        return NULL;
    }
    if (name->has_missing)
        stored->packing.missing[stored->packing.missings++] = name->missing;
    return unpacked_source_open(stored, error);
}

static Source *open_file(const ArrayName *name, Input *input, Error *error)
{
    const InputFormat *format = open_input(name, &input, error);
    Source *source = format ? format->open(name, input, error) : NULL;
    if (!source)
        input_close(input);
    if (source && name->slice.items)
        source = slice_open(source, &name->slice, error);
    return source ? unpack(source, name, error) : NULL;
}

static Source *open_member(const ArrayName *name, Error *error)
{
    return open_file(name, NULL, error);
}

Source *source_open(const ArrayName *name, Input *input, StringList *matches, Error *error)
{
    if (!name->is_pattern)
        return open_file(name, input, error);
    Source *joined = joined_source_open(name, matches, open_member, error);
    return joined && name->slice.items ? slice_open(joined, &name->slice, error) : joined;
}

/* Visits the one array of a source, and closes that. False for NULL. */
static bool list_source(Source *source, const ArrayName *name, bool gunzipped,
                        const CatalogVisitor *visitor)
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
    visitor->visit(visitor->context, &(ArrayInfo){.file = name->path,
                                                  .name = name->dataset[0] ? name->dataset : NULL,
                                                  .dtype = dtype_name(source->dtype),
                                                  .shape = source_shape(source),
                                                  .filters = {filters, gunzipped},
                                                  .dimensions = {dimensions, rank}});
    source_close(source);
    return true;
}

bool catalog_list(const char *name, const CatalogVisitor *visitor, Error *error)
{
    ArrayName parsed;
    if (!array_name_parse(name, &parsed, error))
        return false;
    if (parsed.is_pattern)
        return list_source(source_open(&parsed, NULL, NULL, error), &parsed, false, visitor);
    Input *input = NULL;
    const InputFormat *format = open_input(&parsed, &input, error);
    bool lists = format && format->list && !parsed.slice.items;
    Source *source = format && !lists ? format->open(&parsed, input, error) : NULL;
    if (!source) {
        bool listed = lists && format->list(&parsed, input, visitor, error);
        input_close(input);
        return listed;
    }
    bool gunzipped = !source->metadata && input_is_gunzipped(input);
    source = parsed.slice.items ? slice_open(source, &parsed.slice, error) : source;
    return list_source(source, &parsed, gunzipped, visitor);
}
