#include "core/strided.h"

#include "core/sizes.h"

#include <string.h>

enum { SHORTEST_BULK_COPY = 64, VECTOR_BYTES = 16 };

/* Equally long rows. Steps count bytes here. */
typedef struct {
    int64_t rows, length;
    int64_t row_step, step;
} Lines;

/* A long run is written in whole blocks, each of which is a few vector moves. */
static inline void repeat_sized(char *restrict to, const char *restrict element, int64_t count,
                                size_t size)
{
    char block[SHORTEST_BULK_COPY];
    char *end = to + count * (int64_t)size;
    if (end - to >= 2 * (int64_t)sizeof block && sizeof block % size == 0) {
        for (size_t at = 0; at < sizeof block; at += size)
            memcpy(block + at, element, size);
        for (; end - to >= (int64_t)sizeof block; to += sizeof block)
            memcpy(to, block, sizeof block);
    }
    for (; to < end; to += size)
        memcpy(to, element, size);
}

static inline void copy_sized(char *restrict to, Lines to_lines, const char *restrict from,
                              Lines from_lines, size_t size)
{
    for (int64_t row = 0; row < to_lines.rows; row++) {
        char *line = to + row * to_lines.row_step;
        const char *source = from + row * from_lines.row_step;
        if (from_lines.step == 0 && to_lines.step == (int64_t)size)
            repeat_sized(line, source, to_lines.length, size);
        else
            for (int64_t i = 0; i < to_lines.length; i++)
                memcpy(line + i * to_lines.step, source + i * from_lines.step, size);
    }
}

/* Each constant size lets the compiler turn memcpy into one move. */
static void copy_singly(char *to, Lines to_lines, const char *from, Lines from_lines, int size)
{
    int64_t bytes = to_lines.length * size;
    if (to_lines.step == size && from_lines.step == size && bytes >= SHORTEST_BULK_COPY)
        for (int64_t row = 0; row < to_lines.rows; row++)
            memcpy(to + row * to_lines.row_step, from + row * from_lines.row_step, (size_t)bytes);
    else if (size == 1)
        copy_sized(to, to_lines, from, from_lines, 1);
    else if (size == 2)
        copy_sized(to, to_lines, from, from_lines, 2);
    else if (size == 4)
        copy_sized(to, to_lines, from, from_lines, 4);
    else if (size == 8)
        copy_sized(to, to_lines, from, from_lines, 8);
    else if (size == 16)
        copy_sized(to, to_lines, from, from_lines, 16);
    else
        copy_sized(to, to_lines, from, from_lines, (size_t)size);
}

/* So many elements of the vectors `a` and `b`, in turns, from number k on. */
#define INTERLEAVE_2(k) a[k], b[k], a[(k) + 1], b[(k) + 1]
#define INTERLEAVE_4(k) INTERLEAVE_2(k), INTERLEAVE_2((k) + 2)
#define INTERLEAVE_8(k) INTERLEAVE_4(k), INTERLEAVE_4((k) + 4)

/* Transposes squares of one vector a side, of which `across` lie side by side in `to`. Each array's
 * vectors lie a pitch of bytes apart. Interleaving a square's two halves, once for each bit of its
 * edge, exchanges the bits of the row and the column. */
#define TRANSPOSE_SQUARES(name, Element, half)                                         \
    static void name(char *to, int64_t to_pitch, const char *from, int64_t from_pitch, \
                     int64_t across)                                                   \
    {                                                                                  \
        typedef Element Row __attribute__((vector_size(VECTOR_BYTES)));                \
        enum { HALF = (half), EDGE = 2 * HALF };                                       \
        for (; across > 0; across--, to += VECTOR_BYTES, from += EDGE * from_pitch) {  \
            Row square[EDGE];                                                          \
            Row next[EDGE];                                                            \
            for (int64_t i = 0; i < EDGE; i++)                                         \
                memcpy(&square[i], from + i * from_pitch, sizeof(Row));                \
            for (int bit = 1; bit < EDGE; bit *= 2) {                                  \
                for (int64_t i = 0; i < HALF; i++) {                                   \
                    Row a = square[i];                                                 \
                    Row b = square[HALF + i];                                          \
                    next[2 * i] = (Row){INTERLEAVE_##half(0)};                         \
                    next[2 * i + 1] = (Row){INTERLEAVE_##half(HALF)};                  \
                }                                                                      \
                for (int i = 0; i < EDGE; i++)                                         \
                    square[i] = next[i];                                               \
            }                                                                          \
            for (int64_t i = 0; i < EDGE; i++)                                         \
                memcpy(to + i * to_pitch, &square[i], sizeof(Row));                    \
        }                                                                              \
    }
TRANSPOSE_SQUARES(transpose_8_bits, uint8_t, 8)
TRANSPOSE_SQUARES(transpose_16_bits, uint16_t, 4)
TRANSPOSE_SQUARES(transpose_32_bits, uint32_t, 2)

static Lines resized(Lines lines, int64_t rows, int64_t length)
{
    return (Lines){rows, length, lines.row_step, lines.step};
}

/* Where the rows that are written are dense columns of what is read, most go by squares. */
static void copy_lines(char *to, Lines to_lines, const char *from, Lines from_lines, int size)
{
    bool transposes = to_lines.step == size && from_lines.row_step == size &&
                      (size == 1 || size == 2 || size == 4);
    int64_t edge = VECTOR_BYTES / max64(size, 1);
    if (!transposes || to_lines.rows < edge || to_lines.length < edge) {
        copy_singly(to, to_lines, from, from_lines, size);
        return;
    }
    int64_t rows = to_lines.rows - to_lines.rows % edge;
    int64_t length = to_lines.length - to_lines.length % edge;
    for (int64_t row = 0; row < rows; row += edge)
        (size == 1   ? transpose_8_bits
         : size == 2 ? transpose_16_bits
                     : transpose_32_bits)(to + row * to_lines.row_step, to_lines.row_step,
                                          from + row * size, from_lines.step, length / edge);
    if (length < to_lines.length)
        copy_singly(to + length * size, resized(to_lines, rows, to_lines.length - length),
                    from + length * from_lines.step, from_lines, size);
    if (rows < to_lines.rows)
        copy_singly(to + rows * to_lines.row_step,
                    resized(to_lines, to_lines.rows - rows, to_lines.length), from + rows * size,
                    from_lines, size);
}

void copy_strided(void *to, int64_t to_step, const void *from, int64_t from_step, int64_t count,
                  int element_size)
{
    copy_lines(to, (Lines){1, count, 0, to_step * element_size}, from,
               (Lines){1, count, 0, from_step * element_size}, element_size);
}

int64_t strided_offset(const Shape *shape, const int64_t *stride, int64_t position)
{
    int64_t offset = 0;
    for (int axis = shape->rank - 1; axis > 0; axis--) {
        offset += position % shape->dim[axis] * stride[axis];
        position /= shape->dim[axis];
    }
    return shape->rank ? offset + position * stride[0] : 0;
}

/* The most of `count` elements from `position` on that make equally long rows. */
static Lines lines_at(const Shape *shape, const int64_t *stride, int64_t position, int64_t count,
                      int size)
{
    int last = shape->rank - 1;
    if (last <= 0)
        return (Lines){1, count, 0, (last < 0 ? 1 : stride[0]) * size};
    int64_t extent = shape->dim[last];
    int64_t column = position % extent;
    if (column > 0 || count < 2 * extent)
        return (Lines){1, min64(extent - column, count), 0, stride[last] * size};
    int64_t rows_left = shape->dim[last - 1] - position / extent % shape->dim[last - 1];
    return (Lines){min64(rows_left, count / extent), extent, stride[last - 1] * size,
                   stride[last] * size};
}

static char *element_at(const Strided *array, int64_t position)
{
    return array->first +
           strided_offset(array->shape, array->stride, position) * array->element_size;
}

char *strided_in_place(const Strided *array, int64_t position, int64_t count)
{
    int64_t run = 1;
    for (int axis = array->shape->rank - 1; axis >= 0 && array->stride[axis] == run; axis--)
        run *= array->shape->dim[axis];
    return position % run + count <= run ? element_at(array, position) : NULL;
}

static void transfer(const Strided *array, int64_t position, int64_t count, char *dense,
                     bool gather)
{
    int size = array->element_size;
    for (int64_t done = 0; done < count;) {
        Lines lines = lines_at(array->shape, array->stride, position + done, count - done, size);
        Lines packed = {lines.rows, lines.length, lines.length * size, size};
        if (gather)
            copy_lines(dense + done * size, packed, element_at(array, position + done), lines,
                       size);
        else
            copy_lines(element_at(array, position + done), lines, dense + done * size, packed,
                       size);
        done += lines.rows * lines.length;
    }
}

void strided_gather(const Strided *array, int64_t position, int64_t count, void *dense)
{
    transfer(array, position, count, dense, true);
}

void strided_scatter(const Strided *array, int64_t position, int64_t count, const void *dense)
{
    transfer(array, position, count, (char *)dense, false);
}

void strided_copy(const Strided *to, const Strided *from)
{
    /* Two leading axes of extent 1 leave at least rows and columns once the rest are merged. */
    int64_t extent[MAX_RANK + 2] = {1, 1};
    int64_t to_stride[MAX_RANK + 2] = {0};
    int64_t from_stride[MAX_RANK + 2] = {0};
    int last = 1;
    for (int axis = 0; axis < to->shape->rank; axis++) {
        int64_t length = to->shape->dim[axis];
        if (length == 1)
            continue;
        bool merges = to_stride[last] == to->stride[axis] * length &&
                      from_stride[last] == from->stride[axis] * length;
        last += !merges;
        extent[last] = merges ? extent[last] * length : length;
        to_stride[last] = to->stride[axis];
        from_stride[last] = from->stride[axis];
    }
    Shape outer = {last - 1, {0}};
    memcpy(outer.dim, extent, (size_t)outer.rank * sizeof *extent);
    int size = to->element_size;
    Lines to_lines = {extent[last - 1], extent[last], to_stride[last - 1] * size,
                      to_stride[last] * size};
    Lines from_lines = {extent[last - 1], extent[last], from_stride[last - 1] * size,
                        from_stride[last] * size};
    for (int64_t i = 0, count = shape_elements(&outer); i < count; i++)
        copy_lines(to->first + strided_offset(&outer, to_stride, i) * size, to_lines,
                   from->first + strided_offset(&outer, from_stride, i) * size, from_lines, size);
}

void strided_offsets(const Shape *shape, const int64_t *stride, int64_t first, int64_t position,
                     int64_t count, int64_t *offsets)
{
    for (int64_t done = 0; done < count;) {
        Lines lines = lines_at(shape, stride, position + done, count - done, 1);
        int64_t start = first + strided_offset(shape, stride, position + done);
        for (int64_t row = 0; row < lines.rows; row++, done += lines.length)
            for (int64_t i = 0; i < lines.length; i++)
                offsets[done + i] = start + row * lines.row_step + i * lines.step;
    }
}
