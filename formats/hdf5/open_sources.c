#include "formats/hdf5/open_sources.h"

#include "core/sizes.h"

#include <stdlib.h>

bool open_sources_add(OpenSources *sources, Rows rows, bool is_new_file)
{
    int count = sources->count;
    if (!is_new_file && count > 0) {
        Rows *last = &sources->file[count - 1].rows;
        *last = (Rows){min64(last->first, rows.first), max64(last->last, rows.last)};
        return true;
    }
    /* The room doubles at each power of two. */
    if ((count & (count - 1)) == 0) {
        SourceFile *grown = realloc(sources->file, (2 * (size_t)count + 1) * sizeof *grown);
        if (!grown)
            return false;
        sources->file = grown;
    }
    sources->file[sources->count++] = (SourceFile){rows, false};
    return true;
}

static int compare_rows(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

int64_t open_sources_crowd(const OpenSources *sources)
{
    int count = sources->count;
    int64_t *firsts = calloc(2 * (size_t)count + 1, sizeof *firsts);
    if (!firsts)
        return -1;
    int64_t *lasts = firsts + count;
    for (int i = 0; i < count; i++) {
        firsts[i] = sources->file[i].rows.first;
        lasts[i] = sources->file[i].rows.last;
    }
    qsort(firsts, (size_t)count, sizeof *firsts, compare_rows);
    qsort(lasts, (size_t)count, sizeof *lasts, compare_rows);
    int64_t most = 0;
    for (int begun = 0, ended = 0; begun < count; begun++) {
        while (ended < begun && lasts[ended] < firsts[begun])
            ended++;
        most = max64(most, begun + 1 - ended);
    }
    free(firsts);
    return most;
}

static bool is_touched(const SourceFile *file, Rows rows, int64_t step)
{
    if (file->rows.first > rows.last || file->rows.last < rows.first)
        return false;
    int64_t skipped = divide_up(max64(file->rows.first - rows.first, 0), step);
    return rows.first + skipped * step <= file->rows.last;
}

int64_t open_sources_needed(const OpenSources *sources, Rows rows, int64_t step, bool and_open)
{
    int64_t needed = 0;
    for (int i = 0; i < sources->count; i++)
        needed +=
            (and_open && sources->file[i].is_open) || is_touched(&sources->file[i], rows, step);
    return needed;
}

void open_sources_note_read(OpenSources *sources, Rows rows, int64_t step)
{
    for (int i = 0; i < sources->count; i++)
        sources->file[i].is_open |= is_touched(&sources->file[i], rows, step);
}

void open_sources_note_closed(OpenSources *sources)
{
    for (int i = 0; i < sources->count; i++)
        sources->file[i].is_open = false;
}

void open_sources_free(OpenSources *sources)
{
    free(sources->file);
    *sources = (OpenSources){0};
}
