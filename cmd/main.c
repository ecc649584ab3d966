/* Finds the command, runs it, and turns its error into a message and an exit status. */
#include "cmd/commands.h"
#include "cmd/console.h"
#include "cmd/shard_choice.h"
#include "cmd/version.h"
#include "core/machine.h"
#include "core/signals.h"
#include "core/sizes.h"
#include "core/spelling.h"

#include <errno.h>
#include <fcntl.h>
#include <sysexits.h>
#include <unistd.h>

static const Command *const COMMANDS[] = {
    &MULTIPLY_COMMAND, &SCALE_SQRT_COMMAND, &DOT_COMMAND,   &GEMM_COMMAND,    &EVAL_COMMAND,
    &FFT_COMMAND,      &CONVERT_COMMAND,    &PRINT_COMMAND, &STATS_COMMAND,   &COMPARE_COMMAND,
    &INFO_COMMAND,     &GENERATE_COMMAND,   &MERGE_COMMAND, &DEVICES_COMMAND,
};

/* The scripts in completions/ read the commands, options and values from the help. */
static void print_overview(void)
{
    printf("usage: gpuproc COMMAND [ARRAY...] [OPTION...]\n\n"
           "Streams arrays of any size from files through a GPU, or all cores, and back:\n"
           "    gpuproc eval 'mean(x - d, axis=0)' x=run.h5:/data d=dark.tif -o mean.npy\n\n"
           "Commands:\n");
    for (int i = 0; i < COUNT_OF(COMMANDS); i++)
        printf("  %-10s %-23s %s\n", COMMANDS[i]->name, COMMANDS[i]->operands,
               COMMANDS[i]->summary);
    printf("\nAn ARRAY is run.h5:/dataset, x.npy, scan.raw:dtype=uint16,shape=-1x512x512,\n"
           "a number, or - for standard input; 'x.npy[100:200, ::2]' is a slice.\n"
           "Without -o the result is printed.\n\n"
           "'gpuproc COMMAND --help' adds a command's own options. 'man gpuproc' is the\n"
           "reference, and 'man gpuproc-formula' lists the functions.\n");
    options_print_help(stdout, OPTIONS_ALL | OPTIONS_JOB | OPTIONS_BATCH);
}

static void print_types(void)
{
    printf("\nTypes:");
    for (DType dtype = DTYPE_BOOL; dtype < DTYPE_COUNT; dtype++)
        printf("%s %s", dtype == DTYPE_FLOAT16 ? "\n      " : "", dtype_name(dtype));
    printf("\n");
}

static const Command *find_command(const char *name, Error *error)
{
    Spelling spelling = {.word = name};
    for (int i = 0; i < COUNT_OF(COMMANDS); i++) {
        if (strcmp(name, COMMANDS[i]->name) == 0)
            return COMMANDS[i];
        spelling_offer(&spelling, COMMANDS[i]->name);
    }
    if (spelling.nearest)
        error_set(error, ERROR_USAGE, "unknown command '%s'; did you mean %s?", name,
                  spelling.nearest);
    else
        error_set(error, ERROR_USAGE, "unknown command '%s'; see 'gpuproc --help'", name);
    return NULL;
}

static void show_warning(const char *line)
{
    console_say("warning: %s", line);
}

static bool run_command(const Command *command, Options *options, char *const *operands, int count,
                        Error *error)
{
    if (command->option_groups & OPTIONS_OUTPUT && options_given(options, "range"))
        options->output.range = options->range;
    if (options_given(options, "fill-value"))
        options->output.fill_value = &options->fill_value;
    Warnings warnings = {options->strict, options->quiet ? NULL : show_warning, .members = NULL};
    options->warnings = options->output.warnings = &warnings;
    bool done = options_warn(options, error) && command->run(options, operands, count, error);
    warnings_free(&warnings);
    options->warnings = options->output.warnings = NULL;
    return done;
}

static bool dispatch(Options *options, Error *error)
{
    char *const *words = options->words.items;
    int count = options->words.count;
    bool help_word = count > 0 && strcmp(words[0], "help") == 0;
    bool help = options->help || help_word;
    words = help_word ? words + 1 : words;
    count -= help_word;
    if (options->version) {
        version_print();
        return true;
    }
    if (count == 0 && help)
        print_overview();
    if (count == 0)
        return help || fail(error, ERROR_USAGE, "no command given; see 'gpuproc --help'");

    const Command *command = find_command(words[0], error);
    if (!command)
        return false;
    int groups = OPTIONS_ALL | command->option_groups;
    if (help) {
        printf("usage: gpuproc %s %s [OPTION...]\n\nResult: %s.\n", command->name,
               command->operands, command->summary);
        options_print_help(stdout, groups);
        if (groups & OPTIONS_RESULT)
            print_types();
        return true;
    }
    int fewest = command->fewest_operands - (options->formula_file && groups & OPTIONS_EVAL);
    if (--count < fewest || count > command->most_operands)
        return fail(error, ERROR_USAGE, "too %s operands; usage: gpuproc %s %s [OPTION...]",
                    count < fewest ? "few" : "many", command->name, command->operands);
    return options_check(options, groups, command->name, error) && shard_settle(options, error) &&
           run_command(command, options, words + 1, count, error);
}

/* A closed standard stream would lend its number to the next file, which messages would then
 * damage. The stand-ins are opened the wrong way round, so that using them still fails. */
static void occupy_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            (void)!open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

int main(int argc, char **argv)
{
    static const int STATUS[] = {
        [ERROR_NONE] = EX_SOFTWARE,
        [ERROR_USAGE] = EX_USAGE,
        [ERROR_DATA] = EX_DATAERR,
        [ERROR_NOT_FOUND] = EX_NOINPUT,
        [ERROR_UNAVAILABLE] = EX_UNAVAILABLE,
        [ERROR_INTERNAL] = EX_SOFTWARE,
        [ERROR_CANNOT_CREATE] = EX_CANTCREAT,
        [ERROR_IO] = EX_IOERR,
        [ERROR_LOCKED] = EX_TEMPFAIL,
        [ERROR_DIFFERENT] = 1,
    };
    occupy_standard_streams();
    signals_install();
    machine_allow_more_files();

    Options options;
    Error error = {0};
    bool done = options_parse(argc, argv, &options, &error) && dispatch(&options, &error);
    if ((done || error.kind == ERROR_DIFFERENT) && (fflush(stdout) != 0 || ferror(stdout)))
        done = fail(&error, ERROR_IO, "standard output: cannot write: %s", strerror(errno));
    options_free(&options);
    if (done)
        return EX_OK;
    if (error.kind != ERROR_DIFFERENT)
        console_say("%s", error.message);
    for (char *rest = error.log; rest && *rest;)
        console_say("  %s", strsep(&rest, "\n"));
    return STATUS[error.kind];
}
