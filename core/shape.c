#include "core/shape.h"

#include "core/number.h"
#include "core/sizes.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Leaves room for 16-byte elements and a header in a signed 64-bit offset. */
#define MAX_ELEMENTS (INT64_C(1) << 58)

int64_t shape_row_elements(const Shape *shape)
{
    int64_t elements = 1;
    for (int axis = 1; axis < shape->rank; axis++)
        elements *= shape->dim[axis];
    return elements;
}

int64_t shape_elements(const Shape *shape)
{
    int64_t elements = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        elements *= shape->dim[axis];
    return elements < 0 ? LENGTH_UNKNOWN : elements;
}

Shape shape_collapsed(const Shape *shape, uint32_t axes)
{
    Shape collapsed = *shape;
    for (int axis = 0; axis < shape->rank; axis++)
        collapsed.dim[axis] = axes >> axis & 1 ? 1 : shape->dim[axis];
    return collapsed;
}

int64_t shape_depth(const Shape *shape, uint32_t axes)
{
    Shape along = shape_collapsed(shape, ~axes);
    return shape_elements(&along);
}

bool shape_equal(const Shape *a, const Shape *b)
{
    return a->rank == b->rank && memcmp(a->dim, b->dim, (size_t)a->rank * sizeof a->dim[0]) == 0;
}

Shape shape_reversed(const Shape *shape)
{
    Shape reversed = {.rank = shape->rank};
    for (int axis = 0; axis < shape->rank; axis++)
        reversed.dim[axis] = shape->dim[shape->rank - 1 - axis];
    return reversed;
}

bool shape_check(const Shape *shape, const char *label, Error *error)
{
    int64_t elements = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        if (__builtin_mul_overflow(elements, max64(shape->dim[axis], 1), &elements) ||
            elements > MAX_ELEMENTS)
            return fail(error, ERROR_DATA, "%s: shape %s has more than 2^58 elements", label,
                        shape_text(shape).text);
    return true;
}

static bool parse_extent(const char *text, size_t length, bool *allow_unknown, int64_t *extent)
{
    char word[32];
    if (length >= sizeof word)
        return false;
    memcpy(word, text, length);
    word[length] = '\0';
    if (*allow_unknown && strcmp(word, "-1") == 0) {
        *allow_unknown = false;
        *extent = LENGTH_UNKNOWN;
        return true;
    }
    return parse_count(word, extent);
}

bool shape_parse(const char *text, bool allow_unknown, Shape *shape, Error *error)
{
    *shape = (Shape){0};
    if (strcmp(text, "scalar") == 0)
        return true;
    for (const char *next = text;; next++) {
        size_t length = strcspn(next, "xX,");
        if (shape->rank == MAX_RANK)
            return fail(error, ERROR_USAGE, "shape '%s' has more than %d axes", text, MAX_RANK);
        if (!parse_extent(next, length, &allow_unknown, &shape->dim[shape->rank++]))
            return fail(error, ERROR_USAGE, "'%s' is not a shape; write one like 100x200", text);
        next += length;
        if (!*next)
            break;
    }
    return shape_check(shape, text, error) || fail(error, ERROR_USAGE, "%s", error->message);
}

static ShapeText join(const Shape *numbers, const char *open, const char *between,
                      const char *close)
{
    ShapeText out;
    int used = snprintf(out.text, sizeof out.text, "%s", open);
    for (int axis = 0; axis < numbers->rank; axis++)
        used += snprintf(out.text + used, sizeof out.text - (size_t)used, "%s%" PRId64,
                         axis ? between : "", numbers->dim[axis]);
    snprintf(out.text + used, sizeof out.text - (size_t)used, "%s", close);
    return out;
}

ShapeText shape_text(const Shape *shape)
{
    return join(shape, shape->rank ? "" : "scalar", "x", "");
}

ShapeText shape_list_text(const Shape *shape)
{
    return join(shape, "[", ", ", "]");
}

bool shape_broadcast(Shape *shape, const Shape *other)
{
    Shape result = {.rank = (int)max64(shape->rank, other->rank)};
    for (int back = 1; back <= result.rank; back++) {
        int64_t a = back <= shape->rank ? shape->dim[shape->rank - back] : 1;
        int64_t b = back <= other->rank ? other->dim[other->rank - back] : 1;
        bool a_yields = a == 1 || (a == LENGTH_UNKNOWN && b != 1);
        if (!a_yields && a != b && b != 1 && b != LENGTH_UNKNOWN)
            return false;
        result.dim[result.rank - back] = a_yields ? b : a;
    }
    *shape = result;
    return true;
}

void shape_strides(const Shape *shape, int64_t *stride)
{
    int64_t step = 1;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        stride[axis] = step;
        step *= shape->dim[axis];
    }
}

bool box_equal(const Box *a, const Box *b)
{
    return shape_equal(&a->size, &b->size) &&
           memcmp(a->start, b->start, (size_t)a->size.rank * sizeof a->start[0]) == 0;
}

bool box_overlap(const Box *a, const Box *b, Box *shared)
{
    shared->size.rank = a->size.rank;
    for (int axis = 0; axis < a->size.rank; axis++) {
        shared->start[axis] = max64(a->start[axis], b->start[axis]);
        shared->size.dim[axis] =
            min64(a->start[axis] + a->size.dim[axis], b->start[axis] + b->size.dim[axis]) -
            shared->start[axis];
        if (shared->size.dim[axis] <= 0)
            return false;
    }
    return true;
}

bool box_lies_within(const Box *box, const Shape *shape)
{
    for (int axis = 0; axis < shape->rank; axis++)
        if (box->start[axis] < 0 || box->size.dim[axis] < 0 ||
            box->start[axis] > shape->dim[axis] - box->size.dim[axis])
            return false;
    return true;
}

Box box_counted_from(const Box *box, const Box *outer)
{
    Box counted = *box;
    for (int axis = 0; axis < box->size.rank; axis++)
        counted.start[axis] -= outer->start[axis];
    return counted;
}

int64_t box_offset(const Box *box, const Shape *shape)
{
    int64_t offset = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        offset = offset * shape->dim[axis] + box->start[axis];
    return offset;
}

Box box_element(const Box *box, int64_t position)
{
    Box element = *box;
    for (int axis = box->size.rank - 1; axis >= 0; axis--) {
        element.start[axis] += position % box->size.dim[axis];
        element.size.dim[axis] = 1;
        position /= box->size.dim[axis];
    }
    return element;
}

ShapeText box_index_text(const Box *box, int64_t position)
{
    Shape index = {.rank = box->size.rank};
    memcpy(index.dim, box_element(box, position).start, sizeof index.dim);
    return shape_list_text(&index);
}

Runs box_runs_every(const Box *box, const int64_t *step, const Shape *shape)
{
    Runs runs = {.length = 1, .first = box_offset(box, shape)};
    int64_t stride[MAX_RANK];
    shape_strides(shape, stride);
    int rank = shape->rank;
    for (int axis = 0; step && axis < rank; axis++)
        stride[axis] *= step[axis];
    while (rank > 0 && (stride[rank - 1] == runs.length || box->size.dim[rank - 1] == 1))
        runs.length *= box->size.dim[--rank];
    for (int axis = 0; axis < rank; axis++) {
        if (box->size.dim[axis] == 1)
            continue;
        runs.stride[runs.outer.rank] = stride[axis];
        runs.outer.dim[runs.outer.rank++] = box->size.dim[axis];
    }
    runs.count = shape_elements(&runs.outer);
    return runs;
}

Runs box_runs(const Box *box, const Shape *shape)
{
    return box_runs_every(box, NULL, shape);
}

int64_t runs_offset(const Runs *runs, int64_t run)
{
    int64_t offset = runs->first;
    for (int axis = runs->outer.rank - 1; axis >= 0; axis--) {
        offset += run % runs->outer.dim[axis] * runs->stride[axis];
        run /= runs->outer.dim[axis];
    }
    return offset;
}

bool box_continues(const Box *box, const Shape *shape, int64_t position)
{
    Runs runs = box_runs(box, shape);
    return runs.count == 1 && runs.first == position;
}
