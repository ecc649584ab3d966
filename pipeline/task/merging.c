/* Plans a task that merges the parts which shards wrote. */
#include "pipeline/shard/merge.h"
#include "pipeline/task/open_task.h"

#include <stdlib.h>

typedef struct {
    StringList paths;
    Parts parts;
    Merge *merge;
    Result result;
} Merging;

/* A part may be named as it was for -o, with its dataset. */
static bool list_parts(const char *text, const Outputs *outputs, StringList *paths, Error *error)
{
    ArrayName name;
    if (!array_name_parse(text, &name, error))
        return false;
    if (name.slice.items || name.dtype != DTYPE_NONE || name.has_missing || name.stored_values)
        return fail(error, ERROR_USAGE, "%s: parts are merged whole; name only the file", text);
    int before = paths->count;
    if (!name.is_pattern)
        return string_list_add(paths, name.path) || fail_no_memory(error);
    return outputs_list_pattern(outputs, &name, false, paths, error) &&
           (paths->count > before ||
            fail(error, ERROR_NOT_FOUND, "%s: matches only the output", text));
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static bool stamp_parts(OpenTask *self, StringList *paths, Error *error)
{
    /* So that --update takes any order for the same job. */
    if (paths->items)
        qsort((void *)paths->items, (size_t)paths->count, sizeof *paths->items, compare_paths);
    FileStamps *stamps = &self->operands.stamps;
    stamps_add_all(stamps, paths, &self->outputs.paths);
    digest_add_integer(&stamps->digest, self->task.output.links);
    return !stamps->has_output ||
           fail(error, ERROR_USAGE,
                "%s: is both the output and among the parts; give the parts names of their own, "
                "such as part_*.h5",
                self->outputs.item->name.path);
}

static bool run(void *context, Job *job, Sink *const *sink, Error *error)
{
    return merge_run(((Merging *)context)->merge, job, *sink, error);
}

static void close_merging(void *context)
{
    Merging *merging = context;
    merge_close(merging->merge);
    parts_close(&merging->parts);
    string_list_free(&merging->paths);
    free(merging);
}

bool task_plan_merge(OpenTask *self, char *const *names, int count, Error *error)
{
    Merging *merging = allocate(sizeof *merging, error);
    if (!merging)
        return false;
    Workload *work = &self->workload;
    *work = (Workload){.run = run, .close = close_merging, .context = merging};
    for (int i = 0; i < count; i++)
        if (!list_parts(names[i], &self->outputs, &merging->paths, error))
            return false;
    TaskOutput *output = self->outputs.item;
    output->result = &merging->result;
    if (stamp_parts(self, &merging->paths, error) &&
        parts_open(&merging->parts, &merging->paths, error))
        merging->merge = merge_open(&merging->parts, &output->name, &self->task.settings,
                                    &merging->result, &work->demand, error);
    work->input = work->demand.source;
    work->inputs = work->demand.sources;
    return merging->merge != NULL;
}
