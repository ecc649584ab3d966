#include "formats/pattern.h"

#include "core/io.h"

#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

static const char DIGITS[] = "0123456789";

bool pattern_matches_any(const char *pattern)
{
    glob_t found = {0};
    bool any = strpbrk(pattern, "*?[") && glob(pattern, GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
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

/* A folder that cannot be read may hold files that belong to the array. */
static int stop_unless_absent(const char *folder, int cause)
{
    (void)folder;
    return cause != ENOENT && cause != ENOTDIR;
}

bool pattern_list(const char *pattern, const char *excluded, StringList *paths, Error *error)
{
    glob_t found = {0};
    int status = glob(pattern, GLOB_NOSORT, stop_unless_absent, &found);
    bool listed = status == 0 || status == GLOB_NOMATCH;
    if (found.gl_pathc > 0)
        qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, compare_naturally);
    struct stat unwanted;
    bool excludes = excluded && stat(excluded, &unwanted) == 0;
    for (size_t i = 0; listed && i < found.gl_pathc; i++) {
        struct stat file;
        if (!excludes || stat(found.gl_pathv[i], &file) != 0 || !same_file(&file, &unwanted))
            listed = string_list_add(paths, found.gl_pathv[i]);
    }
    globfree(&found);
    if (status == GLOB_ABORTED)
        return fail(error, ERROR_IO, "%s: a folder that it passes through cannot be read", pattern);
    return listed || fail_no_memory(error);
}
