#include "pipeline/shard/merge.h"

#include "cmd/commands.h"
#include "cmd/run.h"
#include "formats/array_name.h"
#include "formats/files/pattern.h"

#include <stdlib.h>

/* A part may be named as it was for -o, with its dataset. */
static bool list_parts(const char *text, const char *output, StringList *paths, Error *error)
{
    ArrayName name;
    if (!array_name_parse(text, &name, error))
        return false;
    if (name.slice.items || name.dtype != DTYPE_NONE || name.has_missing || name.stored_values)
        return fail(error, ERROR_USAGE, "%s: parts are merged whole; name only the file", text);
    int before = paths->count;
    if (!name.is_pattern)
        return string_list_add(paths, name.path) || fail_no_memory(error);
    return pattern_list(name.path, &(Exclusion){.path = output}, paths, error) &&
           (paths->count > before ||
            fail(error, ERROR_NOT_FOUND, "%s: matches only the output", text));
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static bool run_merge(void *merge, Job *job, Sink *sink, Error *error)
{
    return merge_run(merge, job, sink, error);
}

static bool merge_parts(const Options *options, const StringList *paths, Error *error)
{
    OutputName output = options->target;
    output.options = &options->output;
    FileStamps stamps = {0};
    stamps_add_all(&stamps, paths, output.path);
    digest_add_integer(&stamps.digest, options->output.links);
    if (stamps.has_output)
        return fail(error, ERROR_USAGE,
                    "%s: is both the output and among the parts; give the parts names of their "
                    "own, such as part_*.h5",
                    output.path);
    Parts parts;
    Result result = {0};
    Task task = {&stamps, .result = &result, .run = run_merge};
    if (parts_open(&parts, paths, error))
        task.context =
            merge_open(&parts, &output, &options->settings, &result, &task.demand, error);
    task.operand = task.demand.source;
    task.operands = task.demand.sources;
    bool done = task.context && run_task(&task, options, error);
    merge_close(task.context);
    parts_close(&parts);
    return done;
}

static bool run(const Options *options, char *const *names, int count, Error *error)
{
    Options copying = *options;
    copying.output.copying = COPYING_AS_STORED;
    StringList paths = {0};
    bool done = true;
    for (int i = 0; done && i < count; i++)
        done =
            list_parts(names[i], options->output.name ? options->target.path : NULL, &paths, error);
    /* So that --update takes any order for the same job. */
    if (done && paths.items)
        qsort((void *)paths.items, (size_t)paths.count, sizeof *paths.items, compare_paths);
    done = done && merge_parts(&copying, &paths, error);
    if (!done && strstr(error->message, " --dtype"))
        error_set(error, error->kind, "%s; that is for the shards, which must then run again",
                  error->message);
    string_list_free(&paths);
    return done;
}

const Command MERGE_COMMAND = {
    "merge", "PART...", "one result from the parts that --shard wrote",
    1,       INT32_MAX, OPTIONS_RUN | OPTIONS_OUTPUT | OPTIONS_MERGE,
    run,
};
