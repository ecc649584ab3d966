#include "core/strided.h"

#include "core/sizes.h"

#include <string.h>

enum { SHORTEST_BULK_COPY = 64 };

/* Equally long rows. Steps count bytes here. */
typedef struct {
    int64_t rows, length;
    int64_t row_step, step;
} Lines;

static inline void copy_sized(char *restrict to, Lines to_lines, const char *restrict from,
                              Lines from_lines, size_t size)
{
    for (int64_t row = 0; row < to_lines.rows; row++) {
        char *line = to + row * to_lines.row_step;
        const char *source = from + row * from_lines.row_step;
        if (from_lines.step == 0 && to_lines.step == (int64_t)size)
            for (int64_t i = 0; i < to_lines.length; i++)
                memcpy(line + i * (int64_t)size, source, size);
        else
            for (int64_t i = 0; i < to_lines.length; i++)
                memcpy(line + i * to_lines.step, source + i * from_lines.step, size);
    }
}

/* Each constant size lets the compiler turn memcpy into one move. */
static void copy_lines(char *to, Lines to_lines, const char *from, Lines from_lines, int size)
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
