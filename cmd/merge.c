#include "cmd/calculation.h"
#include "cmd/commands.h"
#include "cmd/run.h"

static bool run(const Options *options, char *const *names, int count, Error *error)
{
    Task task = task_from_options(options);
    task.output.copying = COPYING_AS_STORED;
    OpenTask merging;
    bool done = task_open(&merging, &task, error) &&
                task_plan_merge(&merging, names, count, error) &&
                run_and_show(&merging, options, error);
    task_close(&merging);
    if (!done && strstr(error->message, " --dtype"))
        error_set(error, error->kind, "%s; that is for the shards, which must then run again",
                  error->message);
    return done;
}

const Command MERGE_COMMAND = {
    "merge", "PART...", "one result from the parts that --shard wrote",
    1,       INT32_MAX, OPTIONS_RUN | OPTIONS_OUTPUT | OPTIONS_MERGE,
    run,
};
