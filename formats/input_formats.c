/* The table of input formats, and the choice among them by content. */
#include "core/sizes.h"
#include "formats/classic/classic.h"
#include "formats/dataset/catalog.h"
#include "formats/dataset/dataset_source.h"
#include "formats/dataset/listing.h"
#include "formats/dataset/variable_pattern.h"
#include "formats/flat/flat_source.h"
#include "formats/flat/foreign.h"
#include "formats/flat/npy.h"
#include "formats/flat/raw_items.h"
#include "formats/hdf5/hdf5.h"
#include "formats/npz/npz.h"
#include "formats/safetensors/safetensors.h"
#include "formats/text/table.h"
#include "formats/tiff/tiff.h"
#include "formats/views/joined_source.h"
#include "formats/views/unpacked_source.h"
#include "formats/zarr/zarr.h"

#include <math.h>
#include <string.h>
#include <strings.h>

/* A stream that states its length may be no longer than this, and stay open. */
enum { SIGNATURE_BYTES = 16 };

typedef struct {
    const char *name;
    /* `head` holds the first SIGNATURE_BYTES bytes, padded with zeros. */
    bool (*recognise)(const Input *input, const char *head, bool *found, Error *error);
    /* On success the source owns `input`. */
    Source *(*open)(const ArrayName *name, Input *input, Error *error);
    /* For a stream with named parts, which is no dataset; else NULL. */
    bool (*list)(const ArrayName *name, Input *input, const CatalogVisitor *visitor, Error *error);
    /* In place of `open`, if it has variables or attributes. A folder needs no `recognise`. */
    const DatasetFormat *dataset;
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
    return flat_source_open(&layout, input, name->skip,
                            name->has_trailer ? SURPLUS_IGNORED : SURPLUS_REFUSED, error);
}

static const InputFormat RAW = {"raw", NULL, raw_open, NULL, NULL};
static const InputFormat TEXT = {"text", NULL, table_open, table_list, NULL};

static const InputFormat SELF_DESCRIBING[] = {
    {".npy", npy_recognise, npy_open, NULL, NULL},
    {"classic netCDF", classic_recognise, .dataset = &CLASSIC_FORMAT},
    {"zip", npz_recognise, .dataset = &NPZ_FORMAT},
    {"safetensors", safetensors_recognise, .dataset = &SAFETENSORS_FORMAT},
    {"HDF5", hdf5_recognise, .dataset = &HDF5_FORMAT},
    {"TIFF", tiff_recognise, .dataset = &TIFF_FORMAT},
    {"Zarr", .dataset = &ZARR_FORMAT},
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

static bool peek_content(const ArrayName *name, Input *input, char *head, Error *error)
{
    if (input_peek(input, head, SIGNATURE_BYTES, error) < 0)
        return false;
    if (!wants_gunzip(name, head))
        return true;
    memset(head, 0, SIGNATURE_BYTES);
    return input_gunzip(input, error) && input_peek(input, head, SIGNATURE_BYTES, error) >= 0;
}

/* Fails if the content is of a known binary format, whose header is no data. */
static bool check_not_foreign(const ArrayName *name, const Input *input, const char *head,
                              int64_t length, Error *error)
{
    const char *advice = foreign_file_advice(head, length);
    if (!advice)
        return true;
    Text items = {0};
    raw_items_add(&items, input, head, length);
    bool is_raw = name->dtype != DTYPE_NONE;
    const char *misread =
        is_raw ? "dtype= without skip= would read a header as data, since it " : "";
    if (items.length > 0)
        error_set(error, is_raw ? ERROR_USAGE : ERROR_DATA, "%s: %s%.*s; read its array as %s:%s",
                  name->label, misread, (int)strcspn(advice, ";"), advice, name->path, items.data);
    else
        error_set(error, is_raw ? ERROR_USAGE : ERROR_DATA, "%s: %s%s", name->label, misread,
                  advice);
    text_free(&items);
    return false;
}

/* A pipe is awaited only if it begins like a header, and never beyond an array that it may stay
 * open after. */
static int64_t peek_header(const ArrayName *name, Input *input, char head[INPUT_MAX_PEEK],
                           Error *error)
{
    int64_t length = input_peek_ready(input, head, INPUT_MAX_PEEK, error);
    if (length < 0 || !foreign_file_needs_more(head, length))
        return length;
    int64_t due = name->has_trailer && name->dtype != DTYPE_NONE
                      ? shape_elements(&name->shape) * dtype_size(name->dtype)
                      : INPUT_MAX_PEEK;
    return input_peek(input, head, clamp64(due, length, INPUT_MAX_PEEK), error);
}

/* For content of no format that gpuproc reads: whether it may be the raw data that it is called. */
static bool check_raw(const ArrayName *name, const char *head, int64_t length, Error *error)
{
    if (name->dtype == DTYPE_NONE && length == 0)
        return fail(error, ERROR_DATA, "%s: is empty", name->label);
    if (name->dtype == DTYPE_NONE)
        return fail(error, ERROR_DATA,
                    "%s: is of no known format; if it is raw data, give its type, as in "
                    "%s:dtype=float32",
                    name->label, name->path);
    /* Single bytes may well be wanted as they are. */
    if (dtype_size(name->dtype) == 1)
        return true;
    if (name->gzip == GZIP_BY_NAME && foreign_file_is_gzip(head, length))
        return fail(error, ERROR_USAGE,
                    "%s: is gzipped; give gzip=yes, or gzip=no for the bytes as they are",
                    name->label);
    return !foreign_file_is_table(head, length) ||
           warnings_add(name->warnings, error,
                        "%s: looks like text; drop dtype= to read its numbers, with as= for their "
                        "type, or if it is raw data give skip=0",
                        name->label);
}

/* For content without a signature. */
static const InputFormat *text_or_raw(const ArrayName *name, Input *input, Error *error)
{
    char head[INPUT_MAX_PEEK];
    int64_t length = peek_header(name, input, head, error);
    if (length < 0 || !check_not_foreign(name, input, head, length, error))
        return NULL;
    if (name->dtype == DTYPE_NONE && text_file_recognise(head, length))
        return &TEXT;
    return check_raw(name, head, length, error) ? &RAW : NULL;
}

static const InputFormat *identify(const ArrayName *name, Input *input, Error *error)
{
    char head[SIGNATURE_BYTES] = {0};
    if (!peek_content(name, input, head, error))
        return NULL;
    if (name->skip_given)
        return &RAW;
    const InputFormat *found = NULL;
    for (int i = 0; i < COUNT_OF(SELF_DESCRIBING) && !found; i++) {
        bool matches = false;
        if (SELF_DESCRIBING[i].recognise &&
            !SELF_DESCRIBING[i].recognise(input, head, &matches, error))
            return NULL;
        found = matches ? &SELF_DESCRIBING[i] : NULL;
    }
    if (!found)
        return text_or_raw(name, input, error);
    if (name->dtype != DTYPE_NONE)
        error_set(error, ERROR_USAGE,
                  "%s: this is %s content, and dtype= would read its header as data; drop "
                  "dtype=, or give skip= as well",
                  name->label, found->name);
    else if (name->text.given)
        error_set(error, ERROR_USAGE, "%s: this is %s content, and %s= is for text; drop it",
                  name->label, found->name, name->text.given);
    else if (name->dataset[0] && !found->dataset)
        error_set(error, ERROR_USAGE, "%s: a %s file has no datasets; drop ':%s'", name->label,
                  found->name, name->dataset);
    else
        return found;
    return NULL;
}

static const InputFormat *identify_folder(const char *path)
{
    for (int i = 0; i < COUNT_OF(SELF_DESCRIBING); i++) {
        const DatasetFormat *format = SELF_DESCRIBING[i].dataset;
        if (format && format->owns_folder && format->owns_folder(path))
            return &SELF_DESCRIBING[i];
    }
    return NULL;
}

bool source_is_store(const char *path)
{
    return identify_folder(path) != NULL;
}

/* Leaves `input` NULL for a folder. */
static const InputFormat *open_input(const ArrayName *name, Input **input, Error *error)
{
    const InputFormat *store = *input ? NULL : identify_folder(name->path);
    if (store && name->dtype != DTYPE_NONE) {
        error_set(error, ERROR_USAGE, "%s: is a %s store, not raw data; drop dtype=", name->label,
                  store->name);
        return NULL;
    }
    if (store && name->text.given) {
        error_set(error, ERROR_USAGE, "%s: is a %s store, and %s= is for text; drop it",
                  name->label, store->name, name->text.given);
        return NULL;
    }
    if (store)
        return store;
    *input = *input ? *input : input_open(name->path, name->label, error);
    return *input ? identify(name, *input, error) : NULL;
}

bool source_dataset_format(const ArrayName *name, const DatasetFormat **format, Error *error)
{
    Input *input = NULL;
    Error cause = {0};
    const InputFormat *found = open_input(name, &input, &cause);
    input_close(input);
    *format = found ? found->dataset : NULL;
    return found || cause.kind == ERROR_DATA || cause.kind == ERROR_USAGE ||
           fail(error, cause.kind, "%s", cause.message);
}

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
    const InputFormat *format = open_input(name, &input, error);
    Source *source = format ? open_stored(format, name, input, error) : NULL;
    if (!source)
        input_close(input);
    if (source && name->slice.items)
        source = slice_open(source, &name->slice, name->memory, error);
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
    const InputFormat *format = open_input(name, &input, error);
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
        return open_file(name, input, error);
    input_close(input);
    Source *joined =
        is_known ? joined_source_open(name, matches, match_datasets, open_member, error) : NULL;
    return joined && name->slice.items ? slice_open(joined, &name->slice, name->memory, error)
                                       : joined;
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
    const InputFormat *format = open_input(&parsed, &input, error);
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
    source = parsed.slice.items ? slice_open(source, &parsed.slice, parsed.memory, error) : source;
    return list_source(source, &parsed, gunzipped, visitor, error);
}
