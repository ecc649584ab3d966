#include "formats/files/pattern.h"

#include "core/io.h"
#include "formats/parts/part.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

static const char DIGITS[] = "0123456789";

/* glob takes a folder that fails for one that ends, and a file that fails for one that is gone. */
static _Thread_local int listing_errno;

static void note_failure(bool failed)
{
    if (failed && (is_io_failure(errno) || errno == ENOMEM))
        listing_errno = errno;
}

static void *open_folder(const char *path)
{
    DIR *folder = opendir(path);
    note_failure(!folder);
    return folder;
}

static struct dirent *read_folder(void *folder)
{
    errno = 0;
    struct dirent *entry = readdir(folder);
    note_failure(!entry);
    return entry;
}

static void close_folder(void *folder)
{
    closedir(folder);
}

static int look_at_file(const char *path, struct stat *status)
{
    int result = stat(path, status);
    note_failure(result != 0);
    return result;
}

static int look_at_link(const char *path, struct stat *status)
{
    int result = lstat(path, status);
    note_failure(result != 0);
    return result;
}

/* glob, which also sets `listing_errno` if `found` may lack files. */
static int find(const char *pattern, int (*stops)(const char *, int), glob_t *found)
{
    *found = (glob_t){.gl_opendir = open_folder,
                      .gl_readdir = read_folder,
                      .gl_closedir = close_folder,
                      .gl_stat = look_at_file,
                      .gl_lstat = look_at_link};
    listing_errno = 0;
    int status = glob(pattern, GLOB_NOSORT | GLOB_ALTDIRFUNC, stops, found);
    if (status == GLOB_NOSPACE)
        listing_errno = ENOMEM;
    return status;
}

bool pattern_matches_any(const char *pattern)
{
    /* A failure that passes would leave listing nothing to explain, so it is tried again. */
    bool any = strpbrk(pattern, "*?[");
    bool is_known = false;
    for (int attempt = 0; any && !is_known && attempt < 2; attempt++) {
        glob_t found;
        find(pattern, NULL, &found);
        is_known = listing_errno == 0;
        any = !is_known || found.gl_pathc > 0;
        globfree(&found);
    }
    return any;
}

/* Runs of digits compare as numbers. strverscmp would not do: it puts 010 before 09. */
static int compare_naturally(const void *left, const void *right)
{
    const char *a = *(char *const *)left;
    const char *b = *(char *const *)right;
    while (*a || *b) {
        size_t length = 1;
        if (isdigit((unsigned char)*a) && isdigit((unsigned char)*b)) {
            a += strspn(a, "0");
            b += strspn(b, "0");
            length = strspn(a, DIGITS);
            if (length != strspn(b, DIGITS))
                return length < strspn(b, DIGITS) ? -1 : 1;
        }
        int order = memcmp(a, b, length);
        if (order != 0)
            return order;
        a += length;
        b += length;
    }
    return strcmp(*(char *const *)left, *(char *const *)right);
}

void pattern_sort(StringList *names)
{
    if (names->count > 0)
        qsort((void *)names->items, (size_t)names->count, sizeof *names->items, compare_naturally);
}

/* A folder that cannot be read may hold files that belong to the array. */
static int stop_unless_absent(const char *folder, int cause)
{
    (void)folder;
    return cause != ENOENT && cause != ENOTDIR;
}

/* Whether `path` is `names` with a number for each SHARD_MARK. */
static bool has_name(const char *path, const char *names)
{
    while (*names) {
        bool is_mark = strncmp(names, SHARD_MARK, strlen(SHARD_MARK)) == 0;
        if (is_mark ? !isdigit((unsigned char)*path) : *path != *names)
            return false;
        for (size_t digits = strspn(path, DIGITS); is_mark && digits > 1; digits--)
            if (has_name(path + digits, names + strlen(SHARD_MARK)))
                return true;
        path++;
        names += is_mark ? strlen(SHARD_MARK) : 1;
    }
    return !*path;
}

static bool is_at(const char *path, const char *other_path)
{
    struct stat own;
    struct stat other;
    return look_at_file(other_path, &other) == 0 && look_at_file(path, &own) == 0 &&
           same_file(&own, &other);
}

void pattern_fill_marks(Text *out, const char *names, int shard)
{
    for (const char *mark; (mark = strstr(names, SHARD_MARK)); names = mark + strlen(SHARD_MARK))
        text_printf(out, "%.*s%d", (int)(mark - names), names, shard);
    text_add(out, names);
}

/* Whether the file is a part, and lies where `names` would put one of its number. */
static bool is_part_among(const char *path, const char *names)
{
    PartLabel label;
    Text dataset = {0};
    Text place = {0};
    Error error;
    bool is_part = part_read_label(path, &label, &dataset, &error);
    if (is_part)
        pattern_fill_marks(&place, names, label.shard.index);
    if (place.failed)
        listing_errno = ENOMEM;
    is_part = is_part && is_at(path, text_string(&place));
    text_free(&dataset);
    text_free(&place);
    return is_part;
}

static bool is_excluded(const char *path, const char *excluded)
{
    if (strstr(excluded, SHARD_MARK))
        return has_name(basename(path), basename(excluded)) && is_part_among(path, excluded);
    return is_at(path, excluded);
}

bool pattern_list(const char *pattern, Exclusion *exclusion, StringList *paths, Error *error)
{
    glob_t found;
    bool stopped = find(pattern, stop_unless_absent, &found) == GLOB_ABORTED;
    bool listed = listing_errno != ENOMEM;
    pattern_sort(&(StringList){found.gl_pathv, (int)found.gl_pathc});
    for (size_t i = 0; listed && i < found.gl_pathc; i++) {
        bool is_passed = false;
        for (Exclusion *each = exclusion; each; each = each->next)
            if (each->path && is_excluded(found.gl_pathv[i], each->path))
                is_passed = each->was_matched = true;
        listed = is_passed || string_list_add(paths, found.gl_pathv[i]);
    }
    globfree(&found);
    if (!listed || listing_errno == ENOMEM)
        return fail_no_memory(error);
    if (stopped)
        return fail(error, ERROR_IO, "%s: a folder that it passes through cannot be read", pattern);
    return listing_errno == 0 ||
           fail(error, ERROR_IO, "%s: cannot list its files: %s", pattern, strerror(listing_errno));
}
