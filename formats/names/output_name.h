/* Where an output goes and in what format: PATH[:DATASET], or --format. */
#ifndef FORMATS_OUTPUT_NAME_H
#define FORMATS_OUTPUT_NAME_H

#include "formats/names/array_name.h"
#include "formats/sink.h"

#include <limits.h>
#include <time.h>

typedef enum {
    FORMAT_HDF5,
    FORMAT_NETCDF,
    FORMAT_ZARR,
    FORMAT_ZARR2,
    FORMAT_NPY,
    FORMAT_RAW,
    FORMAT_TEXT,
    FORMAT_CSV,
    FORMAT_TSV,
    FORMAT_PNG,
    FORMAT_COUNT
} OutputFormat;

typedef struct {
    const OutputOptions *options;
    char path[PATH_MAX];    /* "-" is standard output */
    char dataset[PATH_MAX]; /* empty if none is named */
    OutputFormat format;
    bool gzip; /* of the whole file */
} OutputName;

/* As --format spells it. */
const char *format_name(OutputFormat format);

/* What stands between the numbers of a row; 0 unless the format is text. */
char format_separator(OutputFormat format);

/* What a format can do. */
typedef enum {
    HAS_VARIABLES = 1 << 0, /* named ones, with attributes, chunks and compression */
    FOLLOWS_CF = 1 << 1,    /* its readers go by netCDF's conventions, as for missing values */
    HOLDS_PARTS = 1 << 2,   /* of shards, and links to those */
    SHOWS_RANGE = 1 << 3,   /* it takes --range and --figure */
    IS_FOLDER = 1 << 4,     /* which is itself the variable, unless one is named */
    HAS_SHARDS = 1 << 5,    /* it takes --zarr-shards */
} Capability;

/* False for FORMAT_COUNT. */
bool format_has(OutputFormat format, Capability capability);

/* The path from the root of the variable that an output writes. */
void output_variable_path(const OutputName *name, char path[PATH_MAX + 1]);

/* Touches no file. Fails with ERROR_USAGE if the name and the options do not fit together. */
bool output_name_parse(const OutputOptions *options, OutputName *name, Error *error);

/* Whether PATH[:DATASET] tells a format by its extension. */
bool output_name_has_extension(const char *text);

/* Whether the output can be compressed as `storage` says. */
bool output_takes_compression(const OutputName *name, const Storage *storage);

/* For two outputs in one file. Fails with ERROR_USAGE unless it can hold both. */
bool output_check_sharing(const OutputName *a, const OutputName *b, Error *error);

/* A sink that is wanted. It borrows the name and the result. */
typedef struct {
    const OutputName *name;
    const Result *result;
    Sink *sink;
} NewSink;

/* Prepares the outputs that go to one file, which stays invisible until it is published. Whatever
 * the result, close the sinks, which start as NULL. */
bool sinks_open(NewSink *wanted, int count, Error *error);

/* For --update: whether the output was made by the job in its options. Where neither the format nor
 * the file system can tell, whether it is no older than `newest_input`. */
bool output_is_current(const OutputName *name, struct timespec newest_input);

/* For a pattern that has passed over the output's file. Fails with ERROR_USAGE if the file has a
 * dataset for it that this job would not write, since that may be an input or another result. */
bool output_check_skipped(const OutputName *name, const ArrayName *pattern, Error *error);

#endif
