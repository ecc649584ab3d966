#include "cmd/shard_choice.h"

#include "core/sizes.h"
#include "formats/files/pattern.h"
#include "formats/files/stream_names.h"
#include "formats/parts/part.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The first that is set counts: a launcher that Slurm started has Slurm's variables too. */
static const struct {
    const char *rank, *size, *local_rank;
} LAUNCHERS[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"},
    {"PMI_RANK", "PMI_SIZE", "PMI_LOCAL_RANK"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"},
    {"SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID"},
};

typedef struct {
    int64_t index, count;   /* the count is 0 if there is none */
    const char *counted_by; /* the variable */
} Place;

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value;
}

static bool read_variable(const char *variable, int64_t *value, Error *error)
{
    if (!is_set(variable))
        return fail(error, ERROR_USAGE, "--shard auto: %s is not set; give --shard I/N", variable);
    return parse_count(getenv(variable), value) ||
           fail(error, ERROR_USAGE, "--shard auto: %s is '%s', not a whole number", variable,
                getenv(variable));
}

static bool read_rank(Place *place, int *local_rank, Error *error)
{
    int64_t local = 0;
    for (int i = COUNT_OF(LAUNCHERS) - 1; i >= 0; i--) {
        if (is_set(LAUNCHERS[i].local_rank) &&
            !read_variable(LAUNCHERS[i].local_rank, &local, error))
            return false;
        if (!is_set(LAUNCHERS[i].rank) || !is_set(LAUNCHERS[i].size))
            continue;
        place->counted_by = LAUNCHERS[i].size;
        if (!read_variable(LAUNCHERS[i].rank, &place->index, error) ||
            !read_variable(LAUNCHERS[i].size, &place->count, error))
            return false;
    }
    *local_rank = (int)min64(local, MOST_PARTS);
    return true;
}

static bool read_array(Place *place, Error *error)
{
    int64_t task;
    int64_t lowest;
    int64_t highest;
    if (!read_variable("SLURM_ARRAY_TASK_ID", &task, error) ||
        !read_variable("SLURM_ARRAY_TASK_MIN", &lowest, error) ||
        !read_variable("SLURM_ARRAY_TASK_MAX", &highest, error) ||
        !read_variable("SLURM_ARRAY_TASK_COUNT", &place->count, error))
        return false;
    place->index = task - lowest;
    return highest - lowest == place->count - 1 ||
           fail(error, ERROR_USAGE,
                "--shard auto: the job array has gaps, with %" PRId64 " tasks from %" PRId64
                " to %" PRId64 "; submit all of it again with --update, or give --shard I/N",
                place->count, lowest, highest);
}

/* Slurm tells a batch script that it is task 0 of all that the job may start. Only the tasks that
 * srun starts have SLURM_STEP_NUM_TASKS. */
static bool is_batch_script(const Place *place)
{
    return place->count > 1 && place->index == 0 && strcmp(place->counted_by, "SLURM_NTASKS") == 0;
}

static bool read_environment(Place *place, int *local_rank, Error *error)
{
    if (!read_rank(place, local_rank, error))
        return false;
    if (is_batch_script(place))
        return is_set("SLURM_ARRAY_TASK_ID")
                   ? read_array(place, error)
                   : fail(error, ERROR_USAGE,
                          "--shard auto: this is a batch script, and would make only the first of "
                          "%" PRId64 " parts; put srun before gpuproc",
                          place->count);
    if (!is_set("SLURM_ARRAY_TASK_ID"))
        return place->count > 0 ||
               fail(error, ERROR_USAGE,
                    "--shard auto: this is no task of Slurm or MPI; start it with srun, sbatch "
                    "--array or mpirun, or give --shard I/N");
    if (place->count > 1)
        return fail(error, ERROR_USAGE,
                    "--shard auto: this is both a task of a job array and one of %" PRId64
                    " ranks; use one or the other, or give --shard I/N",
                    place->count);
    return read_array(place, error);
}

static bool parse_place(const char *text, Place *place)
{
    char index[32];
    const char *slash = strchr(text, '/');
    return slash && snprintf(index, sizeof index, "%.*s", (int)(slash - text), text) < 32 &&
           parse_count(index, &place->index) && parse_count(slash + 1, &place->count);
}

static bool fill_in(const char **name, Options *options, Error *error)
{
    if (!*name)
        return true;
    Text filled = {0};
    pattern_fill_marks(&filled, *name, options->output.shard.index);
    StringList *owned = &options->owned;
    bool added = !filled.failed && string_list_add(owned, text_string(&filled));
    text_free(&filled);
    *name = added ? owned->items[owned->count - 1] : *name;
    return added || fail_no_memory(error);
}

static bool has_mark(const char *name)
{
    return name && strstr(name, SHARD_MARK);
}

/* Whether every shard would write the same report or trace. */
static bool is_shared(const char *name)
{
    return name && !has_mark(name) && !output_is_stream(name);
}

bool shard_settle(Options *options, Error *error)
{
    const char *text = options->shard;
    OutputOptions *output = &options->output;
    int saves;
    NamedText *save = options_saves(options, &saves);
    /* The task refuses a shard with several results. */
    const char **name = &output->name;
    for (int i = 0; i < saves && !has_mark(*name); i++)
        name = &save[i].text;
    if (!text)
        return !has_mark(*name) ||
               fail(error, ERROR_USAGE, "%s: has " SHARD_MARK ", but there is no --shard", *name);
    Place place = {0};
    bool is_auto = strcasecmp(text, "auto") == 0;
    if (is_auto && (!has_mark(*name) || is_shared(options->report) || is_shared(options->trace)))
        return fail(error, ERROR_USAGE,
                    "--shard auto needs " SHARD_MARK
                    " in the name of each file it writes, as in -o 'part" SHARD_MARK ".h5'");
    if (is_auto && !read_environment(&place, &options->settings.local_rank, error))
        return false;
    if (!is_auto && !parse_place(text, &place))
        return fail(error, ERROR_USAGE, "--shard: takes I/N, such as 0/8, or auto, not '%s'", text);
    if (place.index < 0 || place.index >= place.count || place.count > MOST_PARTS)
        return fail(error, ERROR_USAGE,
                    "--shard: there is no part %" PRId64 "/%" PRId64
                    "; I runs from 0 to N - 1, and N is at most %d",
                    place.index, place.count, MOST_PARTS);
    output->shard = (Shard){(int)place.index, (int)place.count};
    options->part_names = *name;
    return fill_in(name, options, error) && fill_in(&options->report, options, error) &&
           fill_in(&options->trace, options, error);
}
