#include "formats/parts/parts.h"

#include "formats/files/file_stamps.h"
#include "formats/names/array_name.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NAMED = 8 };

typedef struct {
    const char *path;
    struct stat seen;
    PartLabel label;
    Text dataset;
} Found;

static bool look_at(Found *found, Error *error)
{
    if (!file_look_at(found->path, &found->seen, error))
        return false;
    if (!S_ISREG(found->seen.st_mode))
        return fail(error, ERROR_DATA, "%s: is not a part, which is a file that --shard wrote",
                    found->path);
    return part_read_label(found->path, &found->label, &found->dataset, error);
}

static bool same_job(const Found *a, const Found *b)
{
    return strcmp(a->label.job, b->label.job) == 0 && a->label.shard.count == b->label.shard.count;
}

static int compare_parts(const void *left, const void *right)
{
    const Found *a = left;
    const Found *b = right;
    int order = strcmp(a->label.job, b->label.job);
    order = order ? order : a->label.shard.count - b->label.shard.count;
    order = order ? order : a->label.shard.index - b->label.shard.index;
    return order ? order : strcmp(a->path, b->path);
}

/* The first part of the job that has the most, or of those the newest. */
static const Found *commonest(const Found *found, int count)
{
    const Found *best = found;
    int most = 0;
    for (int first = 0, end = 0; first < count; first = end) {
        while (end < count && same_job(&found[first], &found[end]))
            end++;
        if (end - first > most || (end - first == most &&
                                   time_is_before(best->seen.st_mtim, found[first].seen.st_mtim))) {
            most = end - first;
            best = &found[first];
        }
    }
    return best;
}

/* A list that is cut short after a few items. */
typedef struct {
    Text text;
    int items;
} Listing;

static bool begin_item(Listing *listing)
{
    if (listing->items > 0 && listing->items <= MOST_NAMED)
        text_add(&listing->text, listing->items < MOST_NAMED ? ", " : " and more");
    return listing->items++ < MOST_NAMED;
}

static bool check_foreign(const Found *found, int count, Error *error)
{
    const Found *usual = commonest(found, count);
    Listing foreign = {0};
    for (int i = 0; i < count; i++)
        if (!same_job(&found[i], usual) && begin_item(&foreign))
            text_add(&foreign.text, found[i].path);
    if (foreign.items > 0)
        error_set(
            error, ERROR_DATA,
            "%s: foreign to the job of %s, whose command, inputs or number of shards "
            "differ; leave old parts out, or run the shards again with --update and one --memory",
            text_string(&foreign.text), usual->path);
    text_free(&foreign.text);
    return foreign.items == 0;
}

static bool check_doubled(const Found *found, int count, Error *error)
{
    Listing doubled = {0};
    for (int i = 1; i < count; i++)
        if (found[i].label.shard.index == found[i - 1].label.shard.index && begin_item(&doubled))
            text_printf(&doubled.text, "part %d as %s and %s", found[i].label.shard.index,
                        found[i - 1].path, found[i].path);
    if (doubled.items > 0)
        error_set(error, ERROR_DATA, "given twice: %s; name each part once",
                  text_string(&doubled.text));
    text_free(&doubled.text);
    return doubled.items == 0;
}

static bool check_missing(const Found *found, int count, Error *error)
{
    int shards = found->label.shard.count;
    Listing missing = {0};
    for (int i = 0, next = 0; i <= count; i++) {
        int index = i < count ? found[i].label.shard.index : shards;
        if (index > next && begin_item(&missing))
            text_printf(&missing.text, index > next + 1 ? "%d to %d" : "%d", next, index - 1);
        next = index + 1;
    }
    bool several = shards - count > 1;
    if (count < shards)
        error_set(error, ERROR_DATA,
                  "%s: is one of %d parts, of which part%s %s %s missing; run the shards again "
                  "with --update, and name all their parts",
                  found->path, shards, several ? "s" : "", text_string(&missing.text),
                  several ? "are" : "is");
    text_free(&missing.text);
    return count == shards;
}

static bool keep(Parts *parts, const Found *found, int count, Error *error)
{
    parts->hold_states = found->label.kind == PART_STATES;
    memcpy(parts->job, found->label.job, sizeof parts->job);
    text_add(&parts->dataset, text_string(&found->dataset));
    parts->seen = allocate((size_t)count * sizeof *parts->seen, error);
    parts->place = parts->seen ? allocate((size_t)count * sizeof *parts->place, error) : NULL;
    if (!parts->place || parts->dataset.failed)
        return fail_no_memory(error);
    for (const Found *part = found; part < found + count; part++) {
        if (part > found && part->label.kind == PART_EMPTY)
            continue;
        if (part->label.kind == PART_EMPTY || part->label.kind != found->label.kind)
            return part_fail_damaged(part->path, error);
        if (strcmp(text_string(&part->dataset), text_string(&found->dataset)) != 0)
            return fail(error, ERROR_DATA,
                        "%s: is foreign to %s, since its dataset has another name; give every "
                        "shard the same -o",
                        part->path, found->path);
        parts->seen[parts->paths.count] = part->seen;
        parts->place[parts->paths.count] = part->label.place;
        if (!string_list_add(&parts->paths, part->path))
            return fail_no_memory(error);
    }
    return true;
}

bool parts_open(Parts *parts, const StringList *paths, Error *error)
{
    *parts = (Parts){0};
    int count = paths->count;
    Found *found = allocate((size_t)count * sizeof *found, error);
    bool done = found != NULL;
    for (int i = 0; done && i < count; i++) {
        found[i].path = paths->items[i];
        done = look_at(&found[i], error);
    }
    if (done)
        qsort(found, (size_t)count, sizeof *found, compare_parts);
    done = done && check_foreign(found, count, error) && check_doubled(found, count, error) &&
           check_missing(found, count, error) && keep(parts, found, count, error) &&
           part_read_outline(found->path, &parts->outline, error);
    for (int i = 0; found && i < count; i++)
        text_free(&found[i].dataset);
    free(found);
    return done;
}

static Source *open_in_first(const Parts *parts, const char *own, bool unpacks, Error *error)
{
    ArrayName name = {parts->paths.items[0], .stored_values = !unpacks};
    snprintf(name.path, sizeof name.path, "%s", name.label);
    snprintf(name.dataset, sizeof name.dataset, PART_GROUP "/%s", own);
    Source *source = source_open(&name, NULL, NULL, error);
    if (!source && error->kind == ERROR_NOT_FOUND)
        part_fail_damaged(name.label, error);
    return source;
}

Source *parts_open_outline(const Parts *parts, bool unpacks, Error *error)
{
    Source *outline = open_in_first(parts, PART_OUTLINE, unpacks, error);
    if (!outline)
        return NULL;
    outline->storage = parts->outline.storage;
    for (int axis = 0; axis < outline->shape.rank; axis++)
        outline->metadata->dimension[axis].unlimited = parts->outline.unlimited >> axis & 1;
    return outline;
}

Source *parts_open_array(const Parts *parts, const char *name, Error *error)
{
    return open_in_first(parts, name, false, error);
}

bool parts_check_unchanged(const Parts *parts, Error *error)
{
    return files_check_unchanged(&parts->paths, parts->seen, error);
}

void parts_close(Parts *parts)
{
    string_list_free(&parts->paths);
    free(parts->seen);
    free(parts->place);
    text_free(&parts->dataset);
    part_outline_free(&parts->outline);
}
