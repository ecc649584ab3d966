/* The table of output formats, and the choice among them by name. */
#include "core/sizes.h"
#include "formats/chunks/output_storage.h"
#include "formats/files/file_stamps.h"
#include "formats/files/job_record.h"
#include "formats/files/stream_names.h"
#include "formats/flat/flat_sink.h"
#include "formats/flat/stream_sink.h"
#include "formats/hdf5/hdf5.h"
#include "formats/input_formats.h"
#include "formats/names/array_name.h"
#include "formats/names/output_name.h"
#include "formats/picture/picture.h"
#include "formats/picture/png_job.h"
#include "formats/zarr/zarr.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static Sink *binary_create(const OutputName *name, const Result *result, Error *error)
{
    bool in_order = name->gzip || output_is_stream(name->path);
    return (in_order ? stream_sink_create : flat_sink_create)(name, result, error);
}

static const struct {
    const char *name;
    Sink *(*create)(const OutputName *name, const Result *result, Error *error);
    const char *extensions[6];
    bool (*is_current)(const OutputName *name); /* NULL if the format cannot name its job */
    /* In place of `create`, if a file holds several datasets. */
    bool (*create_all)(NewSink *wanted, int count, Error *error);
    char separator;
    unsigned capabilities;
    /* As output_check_skipped, for a file that keeps what else it holds; or NULL. */
    bool (*check_skipped)(const OutputName *name, const ArrayName *pattern, Error *error);
} FORMATS[FORMAT_COUNT] = {
    [FORMAT_HDF5] = {"hdf5",
                     NULL,
                     {".h5", ".hdf5", ".hdf", ".nxs"},
                     hdf5_is_current,
                     hdf5_create,
                     .capabilities = HAS_VARIABLES | HOLDS_PARTS,
                     hdf5_check_skipped},
    [FORMAT_NETCDF] = {"netcdf",
                       NULL,
                       {".nc", ".nc4"},
                       hdf5_is_current,
                       hdf5_create,
                       .capabilities = HAS_VARIABLES | HOLDS_PARTS | FOLLOWS_CF,
                       hdf5_check_skipped},
    [FORMAT_ZARR] = {"zarr",
                     NULL,
                     {".zarr", ".zarr/"},
                     zarr_is_current,
                     zarr_create,
                     .capabilities = HAS_VARIABLES | FOLLOWS_CF | IS_FOLDER | HAS_SHARDS,
                     zarr_check_skipped},
    [FORMAT_ZARR2] = {"zarr2",
                      NULL,
                      {NULL},
                      zarr_is_current,
                      zarr_create,
                      .capabilities = HAS_VARIABLES | FOLLOWS_CF | IS_FOLDER,
                      zarr_check_skipped},
    [FORMAT_NPY] = {"npy", binary_create, {".npy"}, .capabilities = 0},
    [FORMAT_RAW] = {"raw", binary_create, {".raw", ".bin", ".dat"}, .capabilities = 0},
    [FORMAT_TEXT] = {"text", stream_sink_create, {".txt"}, .separator = ' '},
    [FORMAT_CSV] = {"csv", stream_sink_create, {".csv"}, .separator = ','},
    [FORMAT_TSV] = {"tsv", stream_sink_create, {".tsv"}, .separator = '\t'},
    [FORMAT_PNG] = {"png", picture_create, {".png"}, png_is_current, .capabilities = SHOWS_RANGE},
};

const char *format_name(OutputFormat format)
{
    return FORMATS[format].name;
}

char format_separator(OutputFormat format)
{
    return FORMATS[format].separator;
}

bool format_has(OutputFormat format, Capability capability)
{
    return format < FORMAT_COUNT && FORMATS[format].capabilities & capability;
}

void output_variable_path(const OutputName *name, char path[PATH_MAX + 1])
{
    dataset_tidy_path(path, name->dataset[0] || format_has(name->format, IS_FOLDER) ? name->dataset
                                                                                    : "data");
}

static bool ends_with(const char *text, size_t length, const char *ending)
{
    return length >= strlen(ending) &&
           strncasecmp(text + length - strlen(ending), ending, strlen(ending)) == 0;
}

/* The format that the first `length` bytes of `text` name by their extension, or FORMAT_COUNT. */
static OutputFormat format_of_path(const char *text, size_t length)
{
    bool gzip = ends_with(text, length, ".gz");
    length -= gzip ? strlen(".gz") : 0;
    for (OutputFormat format = 0; format < FORMAT_COUNT; format++)
        for (const char *const *extension = FORMATS[format].extensions; *extension; extension++)
            if (ends_with(text, length, *extension) && !(gzip && format_has(format, HAS_VARIABLES)))
                return format;
    return FORMAT_COUNT;
}

static bool format_by_name(const char *text, OutputFormat *format, Error *error)
{
    for (*format = 0; *format < FORMAT_COUNT; (*format)++)
        if (strcasecmp(text, FORMATS[*format].name) == 0)
            return true;
    return fail(
        error, ERROR_USAGE,
        "unknown --format '%s'; use hdf5, netcdf, zarr, zarr2, npy, raw, text, csv, tsv or png",
        text);
}

/* Finds where the path ends, and the format that it implies. */
static size_t split_path(const char *text, OutputFormat *format)
{
    size_t length = strcspn(text, ":");
    while ((*format = format_of_path(text, length)) == FORMAT_COUNT && text[length])
        length += 1 + strcspn(text + length + 1, ":");
    return length;
}

/* Without an extension to go by, a path ends at ":/", or at a colon after an existing file. */
static size_t find_dataset(const char *text)
{
    for (const char *colon = text; (colon = strchr(colon, ':')); colon++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s", (int)(colon - text), text);
        struct stat status;
        if (colon[1] == '/' || (stat(path, &status) == 0 && S_ISREG(status.st_mode)))
            return (size_t)(colon - text);
    }
    return strlen(text);
}

bool output_name_has_extension(const char *text)
{
    OutputFormat format;
    split_path(text, &format);
    return format != FORMAT_COUNT;
}

bool output_takes_compression(const OutputName *name, const Storage *storage)
{
    return format_has(name->format, HAS_VARIABLES) ||
           (storage->gzip == name->gzip && !storage->zstd && !storage->bitshuffle);
}

static bool check_apart(const OutputName *a, const OutputName *b, Error *error)
{
    char first[PATH_MAX + 1];
    char second[PATH_MAX + 1];
    output_variable_path(a, first);
    output_variable_path(b, second);
    const char *shorter = strlen(first) < strlen(second) ? first : second;
    const char *longer = shorter == first ? second : first;
    size_t length = strlen(shorter);
    return strncmp(shorter, longer, length) != 0 ||
           (length > 1 && longer[length] && longer[length] != '/') ||
           fail(error, ERROR_USAGE,
                "%s: %s is named for two results; give each a dataset of its own, as in %s:/NAME",
                b->path, shorter, b->path);
}

bool output_check_sharing(const OutputName *a, const OutputName *b, Error *error)
{
    if (a->format == b->format && format_has(a->format, HAS_VARIABLES))
        return check_apart(a, b, error);
    if (!a->options->name || !b->options->name)
        return fail(error, ERROR_USAGE,
                    "two results would go to standard output, where the formula's value is "
                    "printed; give -o, or end with an assignment");
    return fail(error, ERROR_USAGE, "%s: is named for two results; give each a file of its own",
                strcmp(b->path, "-") == 0 ? "standard output" : b->path);
}

static bool check_options(const OutputName *name, const char *text, Error *error)
{
    const OutputOptions *options = name->options;
    if (options->update && output_is_stream(name->path))
        return fail(error, ERROR_USAGE, "--update needs a file to compare with; name one with -o");
    if (options->range && !format_has(name->format, SHOWS_RANGE))
        return fail(error, ERROR_USAGE,
                    "--range needs a picture, such as -o look.png; clip() in eval limits values");
    if (options->figure.is_wanted && !format_has(name->format, SHOWS_RANGE))
        return fail(error, ERROR_USAGE, "--figure needs a picture, such as -o look.png");
    if ((options->shard.count > 0 || options->links) && !format_has(name->format, HOLDS_PARTS))
        return fail(error, ERROR_USAGE, "%s",
                    options->links ? "--virtual needs an HDF5 output, such as -o whole.h5"
                                   : "a part is an HDF5 file, such as -o 'part{shard}.h5'; merge "
                                     "then writes any format");
    if (options->links && (options->compress_given || options->storage.chunks.rank > 0))
        return fail(error, ERROR_USAGE,
                    "--virtual stores no chunks; give --chunks and --compress to the shards");
    if (options->zarr_shards.rank > 0 && !format_has(name->format, HAS_SHARDS))
        return fail(error, ERROR_USAGE, "--zarr-shards needs a Zarr 3 output, such as -o out.zarr");
    if (format_has(name->format, HAS_VARIABLES))
        return !output_is_stream(name->path) ||
               fail(error, ERROR_USAGE, "%s: %s cannot be written to a pipe or device; name a file",
                    text, format_has(name->format, IS_FOLDER) ? "Zarr" : "HDF5");
    if (name->dataset[0])
        return fail(error, ERROR_USAGE, "%s: only HDF5 and Zarr output have datasets; drop ':%s'",
                    text, name->dataset);
    if (options->storage.chunks.rank > 0 || options->attributes.count > 0)
        return fail(error, ERROR_USAGE,
                    "--chunks and --attr need an HDF5 or Zarr output, such as -o out.h5");
    if (options->compress_given && !output_takes_compression(name, &options->storage))
        return fail(
            error, ERROR_USAGE,
            "--compress does not fit this output: other formats than HDF5 and Zarr are gzipped "
            "exactly when their name ends in .gz");
    return true;
}

static bool names_input_format(const char *text)
{
    static const char *const EXTENSIONS[] = {".tif", ".tiff", ".npz", ".safetensors"};
    for (int i = 0; i < COUNT_OF(EXTENSIONS); i++)
        if (ends_with(text, strcspn(text, ":"), EXTENSIONS[i]))
            return true;
    return false;
}

bool output_name_parse(const OutputOptions *options, OutputName *name, Error *error)
{
    const char *text = options->name ? options->name : "-";
    *name = (OutputName){.options = options};
    size_t length = split_path(text, &name->format);
    bool by_extension = name->format != FORMAT_COUNT;
    if (options->format && !format_by_name(options->format, &name->format, error))
        return false;
    if (!by_extension && format_has(name->format, HAS_VARIABLES))
        length = find_dataset(text);
    if (length == 0 || length >= sizeof name->path)
        return fail(error, ERROR_USAGE, "the output's name is empty or too long");
    memcpy(name->path, text, length);
    for (size_t end = length;
         format_has(name->format, IS_FOLDER) && end > 1 && text[end - 1] == '/';)
        name->path[--end] = '\0';
    if (*array_name_take_item(text + length + (text[length] != '\0'), "", name->dataset))
        return fail(error, ERROR_USAGE, "%s: the dataset's name is too long", name->path);
    name->gzip = !format_has(name->format, HAS_VARIABLES) && ends_with(text, length, ".gz");

    if (name->format == FORMAT_COUNT && !output_is_stream(name->path))
        return fail(
            error, ERROR_USAGE,
            "%s: %s; use .h5, .nc, .zarr, .npy, .raw, .txt, .csv, .tsv or .png, or give --format",
            text,
            names_input_format(text) ? "this format is read but not written" : "unknown extension");
    if (name->format == FORMAT_COUNT)
        name->format = options->name ? FORMAT_NPY : FORMAT_TEXT;
    if (options->shard.count > 0 && name->format == FORMAT_NETCDF)
        name->format = FORMAT_HDF5;
    return check_options(name, text, error);
}

bool output_is_current(const OutputName *name, struct timespec newest_input)
{
    struct stat status;
    if (stat(name->path, &status) != 0 ||
        !(format_has(name->format, IS_FOLDER) ? S_ISDIR(status.st_mode) : S_ISREG(status.st_mode)))
        return false;
    if (FORMATS[name->format].is_current)
        return FORMATS[name->format].is_current(name);
    RecordState record = job_record_check(name->path, name->options->job);
    return record == RECORD_UNSUPPORTED ? !time_is_before(status.st_mtim, newest_input)
                                        : record == RECORD_CURRENT;
}

bool output_check_skipped(const OutputName *name, const ArrayName *pattern, Error *error)
{
    return !FORMATS[name->format].check_skipped || name->options->shard.count > 0 ||
           FORMATS[name->format].check_skipped(name, pattern, error);
}

bool sink_foresee_chunks(const OutputOptions *options, const Result *result, Shape *chunks,
                         Error *error)
{
    Storage storage;
    bool chosen = choose_output_storage(options, result, false, &storage, error);
    *chunks = storage.chunks;
    return chosen;
}

bool sinks_open(NewSink *wanted, int count, Error *error)
{
    const OutputName *name = wanted->name;
    if (FORMATS[name->format].create_all)
        return FORMATS[name->format].create_all(wanted, count, error);
    return (!name->options->force || input_formats_check_idle(name->path, error)) &&
           (wanted->sink = FORMATS[name->format].create(name, wanted->result, error));
}
