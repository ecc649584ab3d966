#include "kernels/filter/pieces.h"

#include "core/index_map.h"
#include "core/sizes.h"
#include "kernels/filter/overlap.h"

#define PIECE_BYTES (64 * KIB)
/* With longer rows, those of one window would compete for a few sets of the cache. */
#define LONGEST_ROW KIB
/* A piece has at least so many windows along the line, and a halo of at most one part in so many.
 */
enum { LEAST_WINDOWS = 128, HALO_SHARE = 2 };

Piece piece_of(const PassPlan *plan, const PassLayout *layout)
{
    Piece piece = {*layout, (int)layout->spans - 2, 1, .elements = 1};
    for (int axis = piece.line + 1; axis >= 0; axis--) {
        WindowSpan span = layout->span[axis];
        int64_t length = span_length(span);
        piece.stride[axis] = piece.elements;
        piece.step[axis] = piece.elements * span.step;
        if (axis == piece.line) {
            bool is_dealt = plan->method != METHOD_LEVELS && plan->method != METHOD_OVERLAP;
            piece.phases = is_dealt ? min64(span.step, span.size) : 1;
            piece.phase_rows = is_dealt ? span.count + (span.size - 1) / span.step : length;
            piece.step[axis] = is_dealt ? piece.elements : piece.step[axis];
            length = piece.phases * piece.phase_rows;
        }
        piece.elements *= length;
    }
    return piece;
}

static PassLayout smallest_piece(const FilterRoutine *self, const PassLayout *block)
{
    PassLayout least = *block;
    int line = (int)block->spans - 2;
    for (int axis = 0; axis <= line + 1; axis++) {
        WindowSpan *span = &least.span[axis];
        int64_t windows = HALO_SHARE * (span->size - 1) / span->step;
        windows = axis > line ? LONGEST_ROW / self->size
                              : max64(windows, axis < line ? 1 : LEAST_WINDOWS);
        span->count = min64(span->count, windows);
    }
    return least;
}

/* One pair of stretches of one line. */
static PassLayout overlap_piece(const PassPlan *plan, PassLayout layout)
{
    for (int axis = 0; axis < layout.spans; axis++) {
        WindowSpan *span = &layout.span[axis];
        span->count = axis == layout.spans - 2 ? overlap_windows(&plan->overlap, span->step) : 1;
    }
    return layout;
}

PassLayout piece_choose(const FilterRoutine *self, const PassPlan *plan, const PassLayout *block)
{
    if (plan->method == METHOD_OVERLAP)
        return overlap_piece(plan, *block);
    PassLayout least = smallest_piece(self, block);
    PassLayout layout = *block;
    layout.span[layout.spans - 1] = least.span[layout.spans - 1];
    for (int axis = 0; axis < layout.spans - 1; axis++) {
        int64_t *count = &layout.span[axis].count;
        while (*count > least.span[axis].count &&
               piece_of(plan, &layout).elements * self->size > PIECE_BYTES)
            *count = max64(divide_up(*count, 2), least.span[axis].count);
    }
    return layout;
}

int64_t piece_most_elements(const FilterRoutine *self, const PassPlan *plan,
                            const PassLayout *block)
{
    if (plan->method == METHOD_OVERLAP)
        return 2 * plan->overlap.points;
    PassLayout least = smallest_piece(self, block);
    return clamp64(PIECE_BYTES / self->size, piece_of(plan, &least).elements,
                   piece_of(plan, block).elements);
}

static inline void copy_each(char *to, int64_t to_pitch, const char *from, int64_t from_pitch,
                             int64_t rows, size_t bytes)
{
    for (int64_t row = 0; row < rows; row++)
        memcpy(to + row * to_pitch, from + row * from_pitch, bytes);
}

void copy_rows(char *to, int64_t to_pitch, const char *from, int64_t from_pitch, int64_t rows,
               int64_t row_bytes)
{
    /* A constant size makes each copy an instruction or two. */
    if (to_pitch == row_bytes && from_pitch == row_bytes && rows > 1)
        memcpy(to, from, (size_t)(rows * row_bytes));
    else if (row_bytes == 1)
        copy_each(to, to_pitch, from, from_pitch, rows, 1);
    else if (row_bytes == 2)
        copy_each(to, to_pitch, from, from_pitch, rows, 2);
    else if (row_bytes == 4)
        copy_each(to, to_pitch, from, from_pitch, rows, 4);
    else if (row_bytes == 8)
        copy_each(to, to_pitch, from, from_pitch, rows, 8);
    else if (row_bytes == 16)
        copy_each(to, to_pitch, from, from_pitch, rows, 16);
    else if (row_bytes == 32)
        copy_each(to, to_pitch, from, from_pitch, rows, 32);
    else
        copy_each(to, to_pitch, from, from_pitch, rows, (size_t)row_bytes);
}

typedef struct {
    const FilterRoutine *routine;
    const Piece *piece;
    int64_t pitch[MOST_SPANS]; /* of the block's input, in bytes */
} Gathering;

/* Its rows, or else all the elements, have even length if they are complex. */
static void fill_constant(const Gathering *self, char *to, int64_t count)
{
    const FilterRoutine *routine = self->routine;
    int64_t size = routine->size;
    int64_t first = self->piece->layout.span[self->piece->line + 1].start;
    copy_rows(to, routine->parts * size, (const char *)&routine->constant[first & 1], 0,
              divide_up(count, routine->parts), size);
    if (routine->parts == 2)
        copy_rows(to + size, 2 * size, (const char *)&routine->constant[1], 0, count / 2, size);
}

/* Copies every `step`-th row of the line, from place `first` on. */
static void gather_rows(const Gathering *self, char *to, const char *from, int64_t first,
                        int64_t step)
{
    int line = self->piece->line;
    WindowSpan span = self->piece->layout.span[line];
    int64_t width = self->piece->stride[line];
    int64_t row_bytes = width * self->routine->size;
    int64_t end = span_length(span);
    for (int64_t at = first, rows; at < end; at += rows * step, to += rows * row_bytes) {
        int64_t inside = span.start + at < 0 ? 0 : min64(end, span.extent - span.start) - at;
        int64_t source = span_source(span, at);
        rows = inside <= 0 ? 1 : step == 1 ? inside : divide_up(inside, step);
        if (source == OUTSIDE)
            fill_constant(self, to, width);
        else
            copy_rows(to, row_bytes, from + source * self->pitch[line], step * self->pitch[line],
                      rows, row_bytes);
    }
}

static void gather(const Gathering *self, int axis, char *to, const char *from)
{
    const Piece *piece = self->piece;
    WindowSpan span = piece->layout.span[axis];
    int64_t pitch = piece->stride[axis] * self->routine->size;
    if (axis == piece->line) {
        int64_t step = piece->step[axis] == piece->stride[axis] ? span.step : 1;
        for (int64_t phase = 0; phase < piece->phases; phase++)
            gather_rows(self, to + phase * piece->phase_rows * pitch, from, phase, step);
        return;
    }
    for (int64_t at = 0; at < span_length(span); at++) {
        int64_t source = span_source(span, at);
        if (source == OUTSIDE)
            fill_constant(self, to + at * pitch, piece->stride[axis]);
        else
            gather(self, axis + 1, to + at * pitch, from + source * self->pitch[axis]);
    }
}

void piece_gather(const FilterRoutine *self, const Piece *piece, const char *input, char *copy)
{
    Gathering gathering = {self, .piece = piece};
    int64_t pitch = self->size;
    for (int axis = piece->line + 1; axis >= 0; axis--) {
        gathering.pitch[axis] = pitch;
        pitch *= piece->layout.span[axis].held;
    }
    gather(&gathering, 0, copy, input + piece->layout.span[piece->line + 1].start * self->size);
}

void piece_offsets(const Piece *piece, const FilterPass *pass, int64_t *offset)
{
    const WindowSpan *span = piece->layout.span;
    int line = piece->line;
    for (int64_t tap = 0; tap < pass->taps; tap++) {
        int64_t rest = pass->position ? pass->position[tap] : tap;
        int64_t row = rest % span[line].size;
        offset[tap] = (row % span[line].step * piece->phase_rows + row / span[line].step) *
                      piece->stride[line];
        for (int axis = line - 1; axis >= 0; axis--) {
            rest /= span[axis + 1].size;
            offset[tap] += rest % span[axis].size * piece->stride[axis];
        }
    }
}
