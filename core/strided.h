/* Copies between memory layouts. Steps and strides count elements, and may be 0 or negative. */
#ifndef CORE_STRIDED_H
#define CORE_STRIDED_H

#include "core/shape.h"

void copy_strided(void *to, int64_t to_step, const void *from, int64_t from_step, int64_t count,
                  int element_size);

/* Elements laid out with a stride for each axis of a shape. */
typedef struct {
    char *first;
    const Shape *shape;
    const int64_t *stride;
    int element_size;
} Strided;

/* The offset of element number `position`, counted in C order. */
int64_t strided_offset(const Shape *shape, const int64_t *stride, int64_t position);

/* Where `count` elements from `position` on lie side by side; NULL if they do not. */
char *strided_in_place(const Strided *array, int64_t position, int64_t count);

/* Copy `count` elements from `position` on to or from dense memory. */
void strided_gather(const Strided *array, int64_t position, int64_t count, void *dense);
void strided_scatter(const Strided *array, int64_t position, int64_t count, const void *dense);

/* Copies between two arrays of one shape and element size. */
void strided_copy(const Strided *to, const Strided *from);

/* Writes those elements' offsets, each plus `first`. */
void strided_offsets(const Shape *shape, const int64_t *stride, int64_t first, int64_t position,
                     int64_t count, int64_t *offsets);

#endif
