#include "formats/text/row_index.h"

#include "core/sizes.h"
#include "core/thread.h"
#include "formats/text/rows.h"

#include <stdlib.h>

/* The text is cut into spans of equal length, and each may get a mark. */
enum { MOST_SPANS = 1 << 16, LEAST_SPANS_FOR_THREAD = 16 };

/* Counts the rows that begin in some spans. For now a mark's `row` is the count in its span. */
typedef struct {
    RowReader reader;
    RowMark *mark; /* of all the spans */
    int64_t span_bytes;
    int64_t first, end; /* offsets */
    int64_t rows;
    int64_t empty_tail; /* how many of the last rows have only separators */
    bool ends_in_total;
    HashLines hash_lines;
    pthread_t thread;
    bool has_thread;
    bool counted;
    Error error;
} Counter;

typedef unsigned char Bytes __attribute__((vector_size(16)));

static Bytes load(const char *text)
{
    Bytes bytes;
    memcpy(&bytes, text, sizeof bytes);
    return bytes;
}

static int64_t sum_of(Bytes bytes)
{
    int64_t sum = 0;
    for (size_t i = 0; i < sizeof bytes; i++)
        sum += bytes[i];
    return sum;
}

/* Returns the count of rows if each line is empty, or is a PLAIN_ROW from its first byte on and has
 * no quote; or else -1. */
static int64_t count_plain_rows(const char *text, const char *end)
{
    if (!is_digit(*text) && *text != '-' && !is_line_end(*text))
        return -1;
    int64_t rows = !is_line_end(*text);
    const Bytes lane = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    for (end--; text < end;) {
        Bytes count = {0};
        Bytes odd = {0};
        for (int i = 0; i < UINT8_MAX && text < end; i++, text += sizeof count) {
            Bytes here = load(text);
            Bytes next = load(text + 1);
            Bytes starts =
                (Bytes)(((here == '\n') | (here == '\r')) & (next != '\n') & (next != '\r'));
            if (end - text < (int)sizeof count)
                starts &= (Bytes)(lane < (unsigned char)(end - text));
            count -= starts;
            odd |= (starts & (Bytes)((next - '0' > 9) & (next != '-'))) | (Bytes)(here == '"');
        }
        if (sum_of(odd))
            return -1;
        rows += sum_of(count);
    }
    return rows;
}

static bool count_lines(Counter *self, const char *text, const char *end)
{
    int64_t plain = count_plain_rows(text, end);
    if (plain > 0) {
        self->rows += plain;
        self->empty_tail = 0;
        self->ends_in_total = false;
    }
    const char *last = NULL;
    for (const char *stop; plain < 0 && text < end; text = stop + 1) {
        stop = line_end(text);
        RowKind kind = row_kind(self->reader.layout, text);
        self->rows += kind != NO_ROW;
        self->empty_tail += kind == EMPTY_ROW;
        if (kind == NO_ROW &&
            !hash_line_check(&self->reader, text, &self->hash_lines, &self->error))
            return false;
        if (kind == NO_ROW || kind == EMPTY_ROW)
            continue;
        bool is_checked = kind == OTHER_ROW || memchr(text, '"', (size_t)(stop - text));
        if (is_checked && !row_check(&self->reader, text, &self->error))
            return false;
        self->empty_tail = 0;
        last = text;
    }
    self->ends_in_total = last ? row_is_total(last) : self->ends_in_total;
    return true;
}

static bool count_rows(Counter *self)
{
    Piece *piece = &self->reader.piece;
    int64_t start = self->reader.layout->start;
    /* The line that holds the byte before the first is another counter's. */
    bool is_within_line = self->first > start;
    piece->offset = self->first - is_within_line;
    do {
        if (!piece_advance(piece, &self->error))
            return false;
        const char *text = is_within_line ? line_end(piece->buffer) + 1 : piece->buffer;
        const char *end = piece->end;
        is_within_line = false;
        if (piece_offset(piece, end) > self->end)
            end = line_end(piece->buffer + (self->end - 1 - piece->offset)) + 1;
        if (text >= end)
            continue;
        int64_t before = self->rows;
        if (!count_lines(self, text, end))
            return false;
        if (self->rows == before)
            continue;
        RowMark *mark = &self->mark[(piece_offset(piece, text) - start) / self->span_bytes];
        mark->offset = mark->row ? mark->offset : piece_offset(piece, text);
        mark->row += self->rows - before;
    } while (piece_offset(piece, piece->end) < self->end);
    return true;
}

static void *run_counter(void *argument)
{
    Counter *self = argument;
    self->counted = count_rows(self);
    row_reader_close(&self->reader);
    return NULL;
}

/* Drops the spans without rows, and makes the counts of the rest running ones. */
static void accumulate(RowIndex *index, int64_t spans)
{
    for (int64_t span = 0; span < spans; span++) {
        RowMark own = index->mark[span];
        if (own.row > 0)
            index->mark[index->marks++] = (RowMark){own.offset, index->rows};
        index->rows += own.row;
    }
}

bool row_index_build(RowIndex *index, const TextFile *file, const Layout *layout, int threads,
                     Error *error)
{
    int64_t bytes = file->extent.length - layout->start;
    int64_t span_bytes = max64(PIECE_BYTES / 2, divide_up(bytes, MOST_SPANS));
    int64_t spans = divide_up(bytes, span_bytes);
    int count = (int)clamp64(spans / LEAST_SPANS_FOR_THREAD, 1, threads);
    *index = (RowIndex){.mark = allocate((size_t)spans * sizeof(RowMark), error)};
    Counter *counter =
        index->mark && hash_lines_check_above(file, layout, &index->hash_lines, error)
            ? allocate((size_t)count * sizeof *counter, error)
            : NULL;
    if (!counter)
        return false;
    for (int i = 0; i < count; i++) {
        Counter *own = &counter[i];
        own->reader = (RowReader){.piece.file = file, .layout = layout};
        own->mark = index->mark;
        own->span_bytes = span_bytes;
        own->first = layout->start + spans * i / count * span_bytes;
        own->end = layout->start + min64(spans * (i + 1) / count * span_bytes, bytes);
        own->has_thread = i > 0 && thread_start(&own->thread, run_counter, own);
    }
    bool counted = true;
    int64_t empty_tail = 0;
    for (Counter *own = counter; own < counter + count; own++) {
        if (own->has_thread)
            pthread_join(own->thread, NULL);
        else
            run_counter(own);
        if (counted && !own->counted)
            *error = own->error;
        counted &= own->counted;
        empty_tail = own->empty_tail + (own->empty_tail == own->rows ? empty_tail : 0);
        if (own->empty_tail < own->rows)
            index->ends_in_total = own->ends_in_total;
        if (index->hash_lines.count == 0)
            index->hash_lines.first = own->hash_lines.first;
        index->hash_lines.count += own->hash_lines.count;
        index->piece_size = max64(index->piece_size, own->reader.piece.size);
    }
    free(counter);
    accumulate(index, spans);
    index->rows -= empty_tail;
    return counted;
}

RowMark row_index_find(const RowIndex *index, int64_t row)
{
    int64_t low = 0;
    for (int64_t high = index->marks - 1; low < high;) {
        int64_t middle = high - (high - low) / 2;
        if (index->mark[middle].row <= row)
            low = middle;
        else
            high = middle - 1;
    }
    return index->mark[low];
}
