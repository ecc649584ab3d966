#include "cmd/options.h"

#include "cmd/option_values.h"
#include "core/machine.h"
#include "core/sizes.h"
#include "core/spelling.h"

#include <stdlib.h>

typedef struct {
    int group;
    char letter;
    const char *name;
    const char *value; /* NULL for a flag, which sets a bool */
    ValueReader *read;
    size_t field;
    const char *help;
} Option;

#define AT(field) offsetof(Options, field)

/* clang-format off */
static const Option TABLE[] = {
    {OPTIONS_SCALE, 0, "scale", "X", read_number, AT(scale), "multiply by X first (default 1)"},
    {OPTIONS_SCALE, 0, "offset", "Y", read_number, AT(offset), "then add Y (default 0)"},
    {OPTIONS_GEMM, 0, "alpha", "X", read_number, AT(alpha), "scale the product (default 1)"},
    {OPTIONS_GEMM, 0, "beta", "Y", read_number, AT(beta), "scale C (default 1); 0 leaves C unread"},
    {OPTIONS_GEMM, 0, "trans-a", NULL, NULL, AT(transpose_a), "transpose A"},
    {OPTIONS_GEMM, 0, "trans-b", NULL, NULL, AT(transpose_b), "transpose B"},
    {OPTIONS_GEMM | OPTIONS_EVAL, 0, "precision", "P", read_precision, AT(precision),
     "full (default), strict or fast"},
    {OPTIONS_FFT, 0, "axis", "N", read_string, AT(axis),
     "a number or a name; 1,2 for two (default: the last)"},
    {OPTIONS_FFT, 0, "inverse", NULL, NULL, AT(inverse), "the inverse transform"},
    {OPTIONS_FFT, 0, "real", NULL, NULL, AT(real), "of real values, or with --inverse to them"},
    {OPTIONS_FFT, 0, "length", "N", read_length, AT(length), "cut or pad each line to N"},
    {OPTIONS_GENERATE, 0, "shape", "S", read_shape, AT(shape), "such as 1000 or 100x200"},
    {OPTIONS_GENERATE, 0, "seed", "N", read_seed, AT(seed), "for the random kinds (default 0)"},
    {OPTIONS_STATS, 0, "histogram", NULL, NULL, AT(histogram), "also count the values in bins"},
    {OPTIONS_STATS, 0, "bins", "N", read_count, AT(bins), "for the histogram (default 20)"},
    {OPTIONS_COMPARE, 0, "rtol", "R", read_tolerance, AT(relative_tolerance),
     "allow a difference of R * |B| (default 0)"},
    {OPTIONS_COMPARE, 0, "atol", "T", read_tolerance, AT(absolute_tolerance),
     "allow a further difference of T (default 0)"},
    {OPTIONS_EVAL, 0, "file", "FILE", read_string, AT(formula_file),
     "read FORMULA from FILE; - is standard input"},
    {OPTIONS_EVAL, 0, "save", "NAME=PATH", read_save, AT(save_bytes),
     "write a named value as -o would; repeatable"},
    {OPTIONS_BATCH, 0, "all", NULL, NULL, AT(all), "run the job on every variable of the files"},
    {OPTIONS_JSON, 0, "json", NULL, NULL, AT(json), "print JSON"},
    {OPTIONS_DEVICES, 0, "test", NULL, NULL, AT(test), "check each kind of kernel against the host"},
    {OPTIONS_OUTPUT, 'o', "output", "PATH", read_string, AT(output.name),
     "FILE.h5[:DATASET], .nc, .zarr, .npy, .raw, .csv, .png; - is a pipe"},
    {OPTIONS_OUTPUT, 'f', "force", NULL, NULL, AT(output.force), "replace an existing output"},
    {OPTIONS_OUTPUT, 0, "update", NULL, NULL, AT(output.update),
     "do nothing if the output is current, else replace it"},
    {OPTIONS_OUTPUT, 0, "format", "F", read_string, AT(output.format),
     "hdf5, netcdf, zarr, zarr2, npy, raw, text, csv, tsv or png, whatever the name"},
    {OPTIONS_OUTPUT, 0, "compress", "C", read_compress, AT(output), "none, gzip[:LEVEL], zstd[:LEVEL] or bitshuffle"},
    {OPTIONS_OUTPUT, 0, "chunks", "S", read_chunks, AT(output.storage.chunks),
     "HDF5 or Zarr chunks, such as 1x512x512"},
    {OPTIONS_OUTPUT, 0, "zarr-shards", "S", read_chunks, AT(output.zarr_shards),
     "gather Zarr's chunks into files of this shape"},
    {OPTIONS_OUTPUT, 0, "attr", "NAME=VALUE", read_attribute, AT(output.attributes),
     "an HDF5 or Zarr attribute; repeatable"},
    {OPTIONS_OUTPUT, 0, "sync", NULL, NULL, AT(output.sync), "flush to disk before appearing"},
    {OPTIONS_SHARD, 0, "shard", "I/N", read_string, AT(shard),
     "compute part I of N, or auto under Slurm or MPI"},
    {OPTIONS_MERGE, 0, "virtual", NULL, NULL, AT(output.links), "link to the parts, and copy nothing"},
    {OPTIONS_RESULT, 0, "dtype", "T", read_dtype, AT(dtype), "the result's type, such as float32"},
    {OPTIONS_RESULT, 0, "overflow", "HOW", read_overflow, AT(overflow),
     "error (default), wrap or saturate"},
    {OPTIONS_RESULT | OPTIONS_MERGE, 0, "fill-value", "X", read_real, AT(fill_value),
     "store missing values as X"},
    {OPTIONS_RUN, 0, "align", "BY", read_align, AT(align), "coordinates (default) or position"},
    {OPTIONS_ALL, 0, "strict", NULL, NULL, AT(strict), "make every warning an error"},
    {OPTIONS_OUTPUT | OPTIONS_STATS, 0, "range", "LOW:HIGH", read_range, AT(range),
     "the values that a picture or histogram spans"},
    {OPTIONS_OUTPUT, 0, "figure", NULL, NULL, AT(output.figure.is_wanted),
     "give a picture a title, axes and a colour bar"},
    {OPTIONS_OUTPUT, 0, "title", "TEXT", read_string, AT(output.figure.title), "a figure's title"},
    {OPTIONS_OUTPUT, 0, "label", "TEXT", read_string, AT(output.figure.label),
     "the label of its values"},
    {OPTIONS_OUTPUT, 0, "x-axis", "TEXT[=A:B]", read_axis, AT(output.figure.x),
     "an axis's label, and its first and last coordinate"},
    {OPTIONS_OUTPUT, 0, "y-axis", "TEXT[=A:B]", read_axis, AT(output.figure.y), "the same for the other axis"},
    {OPTIONS_ALL, 0, "device", "D", read_device, AT(settings),
     "auto (default), gpu, opencl, host, or indexes such as 0,1"},
    {OPTIONS_RUN | OPTIONS_MEMORY, 0, "memory", "SIZE", read_size, AT(settings.memory),
     "the most host memory for data, such as 4G"},
    {OPTIONS_RUN, 0, "device-memory", "SIZE", read_size, AT(settings.device_memory),
     "the most memory for data on each device"},
    {OPTIONS_RUN, 0, "chunk", "SIZE", read_size, AT(settings.chunk_bytes), "bytes per transfer"},
    {OPTIONS_RUN, 0, "queues", "N", read_count, AT(settings.queues), "OpenCL command queues"},
    {OPTIONS_RUN, 0, "threads", "N", read_count, AT(settings.threads), "threads for reading and computing (default: all cores)"},
    {OPTIONS_RUN, 0, "report", "FILE", read_string, AT(report), "write JSON about the run"},
    {OPTIONS_RUN, 0, "trace", "FILE", read_string, AT(trace), "write a timeline for Perfetto"},
    {OPTIONS_RUN, 0, "progress", NULL, NULL, AT(progress), "show progress, also off a terminal"},
    {OPTIONS_ALL, 'v', "verbose", NULL, NULL, AT(verbose), "explain the run and what limited it"},
    {OPTIONS_ALL, 'q', "quiet", NULL, NULL, AT(quiet), "show nothing but errors"},
    {OPTIONS_ALL, 'h', "help", NULL, NULL, AT(help), "show this help"},
    {OPTIONS_ALL, 0, "version", NULL, NULL, AT(version), "show the version"},
};
/* clang-format on */

_Static_assert(COUNT_OF(TABLE) <= 64, "Options.given has a bit for each option");

typedef struct {
    char **next; /* the arguments that are left; ends with NULL */
    Options *options;
    Error *error;
    const char *value[COUNT_OF(TABLE)]; /* the last that each option was given, or NULL */
} Parser;

/* Notes if the value replaces another. Two spellings of one value leave the options as they are. */
static bool read_value(Parser *parser, const Option *option, const char *value)
{
    Options *options = parser->options;
    unsigned char before[sizeof *options];
    memcpy(before, options, sizeof before);
    if (!option->read(value, (char *)options + option->field, parser->error))
        return false;
    const char **earlier = &parser->value[option - TABLE];
    bool repeats = option->read == read_attribute || option->read == read_save;
    if (*earlier && !repeats && strcmp(*earlier, value) != 0 &&
        memcmp(before, (const unsigned char *)options, sizeof before) != 0)
        options->overridden |= UINT64_C(1) << (option - TABLE);
    *earlier = value;
    return true;
}

/* `value` is NULL unless it was attached to the option. */
static bool apply(Parser *parser, const Option *option, const char *value)
{
    Error *error = parser->error;
    parser->options->given |= UINT64_C(1) << (option - TABLE);
    if (!option->value) {
        *(bool *)((char *)parser->options + option->field) = true;
        return !value || fail(error, ERROR_USAGE, "--%s takes no value", option->name);
    }
    if (!value && !*parser->next)
        return fail(error, ERROR_USAGE, "--%s needs a value: %s", option->name, option->help);
    return read_value(parser, option, value ? value : *parser->next++) ||
           fail(error, error->kind, "--%s: %s", option->name, error->message);
}

static bool parse_long(Parser *parser, const char *text)
{
    char name[64];
    const char *equals = strchr(text, '=');
    snprintf(name, sizeof name, "%.*s", (int)strcspn(text, "="), text);
    Spelling spelling = {.word = name};
    for (int i = 0; i < COUNT_OF(TABLE); i++) {
        if (strcmp(name, TABLE[i].name) == 0)
            return apply(parser, &TABLE[i], equals ? equals + 1 : NULL);
        spelling_offer(&spelling, TABLE[i].name);
    }
    if (spelling.nearest)
        return fail(parser->error, ERROR_USAGE, "unknown option --%s; did you mean --%s?", name,
                    spelling.nearest);
    return fail(parser->error, ERROR_USAGE, "unknown option --%s; see 'gpuproc --help'", name);
}

static const Option *option_for_letter(char letter)
{
    for (int i = 0; i < COUNT_OF(TABLE); i++)
        if (TABLE[i].letter == letter)
            return &TABLE[i];
    return NULL;
}

static bool parse_letters(Parser *parser, const char *argument)
{
    for (const char *letter = argument + 1; *letter; letter++) {
        const Option *option = option_for_letter(*letter);
        if (!option)
            return fail(parser->error, ERROR_USAGE, "unknown option %s; see 'gpuproc --help'",
                        argument);
        if (option->value)
            return apply(parser, option, letter[1] ? letter + 1 + (letter[1] == '=') : NULL);
        apply(parser, option, NULL);
    }
    return true;
}

static bool are_letter_options(const char *argument)
{
    for (const char *letter = argument + 1; *letter; letter++) {
        const Option *option = option_for_letter(*letter);
        if (!option || option->value)
            return option != NULL;
    }
    return true;
}

/* A formula may begin with a minus sign. */
static bool is_formula(const Options *options, const char *argument)
{
    return options->words.count == 1 && strcmp(options->words.items[0], "eval") == 0 &&
           argument[1] != '-' && !are_letter_options(argument);
}

/* Standard input and negative numbers begin with a dash too. */
static bool is_operand(const char *argument)
{
    Number number;
    return argument[0] != '-' || !argument[1] || strchr(":[.0123456789", argument[1]) ||
           number_parse_complex(argument, &number);
}

static bool apply_environment(Options *options, Error *error)
{
    const char *device = getenv("GPUPROC_DEVICE");
    return !device || !*device || options_given(options, "device") ||
           read_device(device, &options->settings, error) ||
           fail(error, ERROR_USAGE, "GPUPROC_DEVICE: %s", error->message);
}

bool options_parse(int argc, char **argv, Options *options, Error *error)
{
    *options = (Options){
        .settings.device = DEVICE_AUTO,
        .scale = number_from_int(1),
        .alpha = number_from_int(1),
        .beta = number_from_int(1),
        .bins = 20,
        .arguments = argv + (argc > 0),
        .started = clock_seconds(),
    };
    Parser parser = {argv + (argc > 0), options, error, {NULL}};
    for (bool operands_only = false; *parser.next;) {
        const char *argument = *parser.next++;
        bool accepted = true;
        if (operands_only || is_operand(argument) || is_formula(options, argument))
            accepted = string_list_add(&options->words, argument) || fail_no_memory(error);
        else if (strcmp(argument, "--") == 0)
            operands_only = true;
        else
            accepted = argument[1] == '-' ? parse_long(&parser, argument + 2)
                                          : parse_letters(&parser, argument);
        if (!accepted)
            return false;
    }
    FigureOptions *figure = &options->output.figure;
    figure->is_wanted |= figure->title || figure->label || figure->x.label || figure->y.label;
    figure->words = options->words.items;
    figure->word_count = options->words.count;
    options->output.force |= options->output.update;
    options->output.sync |= options->output.update;
    return apply_environment(options, error);
}

bool options_given(const Options *options, const char *name)
{
    for (int i = 0; i < COUNT_OF(TABLE); i++)
        if (strcmp(name, TABLE[i].name) == 0)
            return options->given >> i & 1;
    return false;
}

NamedText *options_saves(const Options *options, int *count)
{
    *count = (int)(options->save_bytes.length / sizeof(NamedText));
    return (NamedText *)(void *)options->save_bytes.data;
}

bool options_check(const Options *options, int groups, const char *command, Error *error)
{
    for (int i = 0; i < COUNT_OF(TABLE); i++)
        if (options->given >> i & 1 && !(TABLE[i].group & groups))
            return fail(error, ERROR_USAGE, "%s does not take --%s; see 'gpuproc %s --help'",
                        command, TABLE[i].name, command);
    return true;
}

static bool warn_of_attributes(const Options *options, Error *error)
{
    const StringList *given = &options->output.attributes;
    for (int i = 0; i < given->count; i++) {
        int length = (int)strcspn(given->items[i], "=");
        for (int later = i + 1; later < given->count; later++)
            if (strncmp(given->items[i], given->items[later], (size_t)length + 1) == 0 &&
                strcmp(given->items[i], given->items[later]) != 0 &&
                !warnings_add(options->warnings, error,
                              "--attr %.*s is given twice, and only the last counts; give it once",
                              length, given->items[i]))
                return false;
    }
    return true;
}

bool options_warn(const Options *options, Error *error)
{
    for (int i = 0; i < COUNT_OF(TABLE); i++)
        if (options->overridden >> i & 1 &&
            !warnings_add(options->warnings, error,
                          "--%s is given twice, and only the last counts; give it once",
                          TABLE[i].name))
            return false;
    return warn_of_attributes(options, error);
}

/* Each heading of the help, after the first option of TABLE that stands under it. */
static const char *const HEADINGS[][2] = {
    {"scale", "Options"}, {"output", "Output"},    {"dtype", "Values and checks"},
    {"range", "Drawing"}, {"device", "Resources"}, {"report", "Reporting"},
};

void options_print_help(FILE *out, int groups)
{
    const char *heading = NULL;
    for (const Option *option = TABLE; option < TABLE + COUNT_OF(TABLE); option++) {
        for (int i = 0; i < COUNT_OF(HEADINGS); i++)
            if (strcmp(option->name, HEADINGS[i][0]) == 0)
                heading = HEADINGS[i][1];
        if (!(option->group & groups))
            continue;
        if (heading)
            fprintf(out, "\n%s:\n", heading);
        heading = NULL;
        char letter[] = {'-', option->letter, ',', '\0'};
        char form[32];
        snprintf(form, sizeof form, "--%s %s", option->name, option->value ? option->value : "");
        fprintf(out, "  %3s %-21s %s\n", option->letter ? letter : "", form, option->help);
    }
}

void options_free(Options *options)
{
    string_list_free(&options->words);
    string_list_free(&options->owned);
    text_free(&options->save_bytes);
    string_list_free(&options->output.attributes);
}
