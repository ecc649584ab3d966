#include "formats/hdf5/virtual/open_sources.h"

#include "core/growth.h"
#include "core/sizes.h"

#include <stdlib.h>

static bool append(OpenSources *sources, Rows rows, int weight)
{
    if (!array_grow(&sources->item, sources->count, sizeof *sources->item))
        return false;
    sources->item[sources->count++] = (OpenSource){rows, weight, false};
    sources->weight += weight;
    return true;
}

bool open_sources_add(OpenSources *sources, Rows rows, bool is_new_file, uint64_t address)
{
    bool is_new_dataset = address != sources->last_address;
    sources->last_address = address;
    if (is_new_file || sources->count == 0) {
        sources->last_file = sources->count;
        return append(sources, rows, OPEN_FILE_WEIGHT) && append(sources, rows, 1);
    }
    rows_widen(&sources->item[sources->last_file].rows, rows);
    if (is_new_dataset)
        return append(sources, rows, 1);
    rows_widen(&sources->item[sources->count - 1].rows, rows);
    return true;
}

static int compare_rows(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

int64_t open_sources_crowd(const OpenSources *sources)
{
    /* Each is listed as often as it weighs. */
    int64_t count = sources->weight;
    int64_t *firsts = calloc(2 * (size_t)count + 1, sizeof *firsts);
    if (!firsts)
        return -1;
    int64_t *lasts = firsts + count;
    for (int64_t i = 0, listed = 0; i < sources->count; i++)
        for (int copy = 0; copy < sources->item[i].weight; copy++, listed++) {
            firsts[listed] = sources->item[i].rows.first;
            lasts[listed] = sources->item[i].rows.last;
        }
    qsort(firsts, (size_t)count, sizeof *firsts, compare_rows);
    qsort(lasts, (size_t)count, sizeof *lasts, compare_rows);
    int64_t most = 0;
    for (int64_t begun = 0, ended = 0; begun < count; begun++) {
        while (ended < begun && lasts[ended] < firsts[begun])
            ended++;
        most = max64(most, begun + 1 - ended);
    }
    free(firsts);
    return most;
}

static bool is_touched(const OpenSource *item, Rows rows, int64_t step)
{
    if (item->rows.first > rows.last || item->rows.last < rows.first)
        return false;
    int64_t skipped = divide_up(max64(item->rows.first - rows.first, 0), step);
    return rows.first + skipped * step <= item->rows.last;
}

int64_t open_sources_needed(const OpenSources *sources, Rows rows, int64_t step, bool and_open)
{
    int64_t needed = 0;
    for (int i = 0; i < sources->count; i++)
        if ((and_open && sources->item[i].is_open) || is_touched(&sources->item[i], rows, step))
            needed += sources->item[i].weight;
    return needed;
}

void open_sources_note_read(OpenSources *sources, Rows rows, int64_t step)
{
    for (int i = 0; i < sources->count; i++)
        sources->item[i].is_open |= is_touched(&sources->item[i], rows, step);
}

void open_sources_note_closed(OpenSources *sources)
{
    for (int i = 0; i < sources->count; i++)
        sources->item[i].is_open = false;
}

void open_sources_free(OpenSources *sources)
{
    free(sources->item);
    *sources = (OpenSources){0};
}
