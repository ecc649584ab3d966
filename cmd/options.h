/* The command line: one table gives each option's name, help and meaning. */
#ifndef CMD_OPTIONS_H
#define CMD_OPTIONS_H

#include "core/number.h"
#include "pipeline/task/task.h"

#include <stdio.h>

/* Which commands an option belongs to. */
enum {
    OPTIONS_ALL = 1,
    OPTIONS_RUN = 2,
    OPTIONS_OUTPUT = 4,
    OPTIONS_JSON = 8,
    OPTIONS_SCALE = 16,
    OPTIONS_GEMM = 32,
    OPTIONS_GENERATE = 64,
    OPTIONS_RESULT = 128,
    OPTIONS_STATS = 256,
    OPTIONS_COMPARE = 512,
    OPTIONS_SHARD = 1024,
    OPTIONS_MERGE = 2048,
    OPTIONS_MEMORY = 4096, /* --memory alone of OPTIONS_RUN */
    OPTIONS_FFT = 8192,
    OPTIONS_EVAL = 16384,
    OPTIONS_BATCH = 32768,
    OPTIONS_DEVICES = 65536,
    /* Those of a command that computes a result and stores it. */
    OPTIONS_JOB = OPTIONS_RUN | OPTIONS_RESULT | OPTIONS_OUTPUT | OPTIONS_SHARD,
};

typedef struct {
    StringList words; /* the command, then its operands */
    Settings settings;
    OutputOptions output;
    Text save_bytes; /* a NamedText for each --save */
    const char *formula_file;
    DType dtype;
    uint32_t overflow;
    Number fill_value;
    AlignRule align;
    const char *report;
    const char *trace;
    const char *shard;      /* as typed; see shard_settle */
    const char *part_names; /* of every shard's output, as typed */
    bool all, verbose, quiet, progress, json, help, version, strict, test;

    Number scale, offset;
    Number alpha, beta;
    bool transpose_a, transpose_b;
    Precision precision;
    const char *axis;
    int64_t length;
    bool inverse, real;
    Shape shape;
    uint64_t seed;
    bool histogram;
    int bins;
    double range[2];
    Number relative_tolerance, absolute_tolerance;

    char *const *arguments; /* as typed, after the program's name */
    uint64_t given;         /* a bit for each row of the table */
    uint64_t overridden;    /* likewise: it was given twice, with different values */
    Warnings *warnings;
    StringList owned; /* names that were not typed as they are */
    double started;   /* on clock_seconds */
} Options;

/* Fails with ERROR_USAGE. Whatever the result, call options_free. */
bool options_parse(int argc, char **argv, Options *options, Error *error);

/* Whether the option of this long name was on the command line. */
bool options_given(const Options *options, const char *name);

/* The values of --save, in their order. */
NamedText *options_saves(const Options *options, int *count);

/* Fails if an option outside `groups` was given to `command`. */
bool options_check(const Options *options, int groups, const char *command, Error *error);

/* Warns of the options and attributes that were given twice, with different values. */
bool options_warn(const Options *options, Error *error);

void options_print_help(FILE *out, int groups);

void options_free(Options *options);

#endif
