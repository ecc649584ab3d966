#include "cmd/side_files.h"

#include "core/io.h"
#include "formats/files/pattern.h"
#include "formats/files/stream_names.h"
#include "formats/names/array_name.h"

static bool is_same_path(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    if (stat(a, &first) == 0 && stat(b, &second) == 0)
        return same_file(&first, &second) && !S_ISCHR(first.st_mode);
    /* Files that do not exist yet are the same if their names and folders are. */
    char folder_a[PATH_MAX];
    char folder_b[PATH_MAX];
    return strcmp(basename(a), basename(b)) == 0 && path_beside(folder_a, a, ".") &&
           path_beside(folder_b, b, ".") && stat(folder_a, &first) == 0 &&
           stat(folder_b, &second) == 0 && same_file(&first, &second);
}

/* Sets `named` if the array is read from `path`. */
static bool look_for_file(const char *array, const char *path, bool *named, Error *error)
{
    ArrayName input;
    Error ignored;
    if (!array_name_parse(array, &input, &ignored))
        return true;
    StringList matches = {0};
    bool listed = !input.is_pattern || pattern_list(input.path, NULL, &matches, error);
    *named |= !input.is_pattern && is_same_path(path, input.path);
    for (int i = 0; i < matches.count; i++)
        *named |= is_same_path(path, matches.items[i]);
    string_list_free(&matches);
    return listed;
}

/* Whether a link, a virtual dataset or a redirection leads the job to `path`. */
static bool is_read_unnamed(const char *path, const Workload *work)
{
    bool used = is_same_path(path, "/dev/stdin");
    for (int i = 0; i < work->inputs; i++) {
        const Metadata *metadata = work->input[i]->metadata;
        for (int k = 0; metadata && k < metadata->holders.count; k++)
            used |= is_same_path(path, metadata->holders.items[k]);
    }
    return used;
}

static bool is_output(const char *path, const OutputName *output)
{
    if (output_is_stream(path))
        return !format_separator(output->format) && is_same_path(path, output->path);
    return is_same_path(path, output->path) || outputs_are_one_file(path, output->path);
}

static bool check_side_file(const char *path, const char *option, const Options *options,
                            const OpenTask *task, Error *error)
{
    if (!path)
        return true;
    const char *script = task->task.script_path;
    bool clashes = options->trace && path != options->trace && is_same_path(path, options->trace);
    for (int i = 0; i < task->outputs.count; i++)
        clashes |= is_output(path, &task->outputs.item[i].name);
    clashes |= !output_is_stream(path) &&
               (is_read_unnamed(path, &task->workload) || (script && is_same_path(path, script)));
    for (int i = 1; i < options->words.count && !output_is_stream(path); i++) {
        const char *word = options->words.items[i];
        const char *equals = strchr(word, '=');
        if (!look_for_file(word, path, &clashes, error) ||
            (equals && !look_for_file(equals + 1, path, &clashes, error)))
            return false;
    }
    return !clashes ||
           fail(error, ERROR_USAGE,
                "%s %s: this job uses that file for something else; choose another name", option,
                path);
}

bool side_files_check(const Options *options, const OpenTask *task, Error *error)
{
    return check_side_file(options->report, "--report", options, task, error) &&
           check_side_file(options->trace, "--trace", options, task, error);
}
