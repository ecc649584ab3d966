#include "formats/input_formats.h"

#include "core/sizes.h"
#include "formats/classic/classic.h"
#include "formats/flat/flat_source.h"
#include "formats/flat/foreign.h"
#include "formats/flat/npy.h"
#include "formats/flat/raw_items.h"
#include "formats/hdf5/hdf5.h"
#include "formats/npz/npz.h"
#include "formats/safetensors/safetensors.h"
#include "formats/text/table.h"
#include "formats/tiff/tiff.h"
#include "formats/zarr/zarr.h"

#include <string.h>
#include <strings.h>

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

static const InputFormat RAW = {"raw", .open = raw_open};
static const InputFormat TEXT = {"text", .open = table_open, table_list};

static const InputFormat SELF_DESCRIBING[] = {
    {".npy", npy_recognise, .open = npy_open},
    {"classic netCDF", classic_recognise, .dataset = &CLASSIC_FORMAT},
    {"zip", npz_recognise, .dataset = &NPZ_FORMAT},
    {"safetensors", safetensors_recognise, .dataset = &SAFETENSORS_FORMAT},
    {"HDF5", hdf5_recognise, .dataset = &HDF5_FORMAT, hdf5_check_idle},
    {"TIFF", tiff_recognise, .dataset = &TIFF_FORMAT},
    {"Zarr", .dataset = &ZARR_FORMAT},
};

bool input_formats_check_idle(const char *path, Error *error)
{
    for (int i = 0; i < COUNT_OF(SELF_DESCRIBING); i++)
        if (SELF_DESCRIBING[i].check_idle && !SELF_DESCRIBING[i].check_idle(path, error))
            return false;
    return true;
}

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

/* As in x.wav:dtype=int16[22:], which may well leave out just the header. */
static bool slices_off_start(const ArrayName *name)
{
    const SliceItem *first = &name->slice.item[0];
    return name->dtype != DTYPE_NONE && name->slice.items > 0 && first->kind == SLICE_RANGE &&
           first->has_start && first->start != 0;
}

/* Fails if the content is of a known binary format, whose header is no data. */
static bool check_not_foreign(const ArrayName *name, const Input *input, const char *head,
                              int64_t length, Error *error)
{
    const char *advice = foreign_file_advice(head, length);
    if (!advice)
        return true;
    if (slices_off_start(name))
        return warnings_add(name->warnings, error,
                            "%s: %.*s, so it begins with a header; give skip= for its bytes, or "
                            "skip=0 if the slice leaves them out",
                            name->label, (int)strcspn(advice, ";"), advice);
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

const InputFormat *input_format_find(const ArrayName *name, Input **input, Error *error)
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
    const InputFormat *found = input_format_find(name, &input, &cause);
    input_close(input);
    *format = found ? found->dataset : NULL;
    return found || cause.kind == ERROR_DATA || cause.kind == ERROR_USAGE ||
           fail(error, cause.kind, "%s", cause.message);
}
