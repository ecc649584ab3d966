#include "formats/views/stacked_text.h"

#include "formats/dataset/variable.h"
#include "formats/dataset/verbatim.h"
#include "formats/internal/generated.h"

#include <string.h>

typedef struct {
    int64_t in_a_file, done; /* elements */
    Digest first, own;       /* of the first file's, and of those so far of the one at hand */
    bool is_same;
} Comparison;

static bool compare_run(void *context, Variable *from, const Selection *run, Error *error)
{
    Comparison *self = context;
    Text strings = {0};
    bool read = verbatim_read_text(from, run, &strings, error);
    digest_add(&self->own, text_string(&strings), strings.length);
    text_free(&strings);
    self->done += shape_elements(&run->box.size);
    if (self->done % self->in_a_file == 0) {
        self->first = self->done == self->in_a_file ? self->own : self->first;
        self->is_same &= self->own.low == self->first.low && self->own.high == self->first.high;
        self->own = (Digest){0};
    }
    return read;
}

static bool is_one_enough(const Source *source, bool is_folded, bool *is_enough, Error *error)
{
    const Metadata *stack = source->metadata;
    Variable *first = variable_revisit(stack, metadata_first_file(stack), error);
    if (!first)
        return false;
    VerbatimKind kind = verbatim_kind(first);
    Comparison comparison = {shape_elements(&source->shape) /
                                 metadata_joined_dimension(stack)->taken.count,
                             .is_same = kind == VERBATIM_STRINGS || kind == VERBATIM_CHARACTERS};
    bool done = !comparison.is_same || is_folded ||
                verbatim_walk(stack, first->shape.rank, compare_run, &comparison, error);
    *is_enough = comparison.is_same;
    return variable_leave(first, done, "be copied", error);
}

/* As an index would, but no coordinate of that one file remains. */
static void drop_axis(Metadata *stack, int axis)
{
    if (!stack->sliced)
        memcpy(stack->unsliced, stack->dimension, sizeof stack->unsliced);
    stack->sliced = true;
    Dimension *own = &stack->unsliced[0];
    *own = (Dimension){.owner = stack,
                       .joined = true,
                       .stored_axis = -1,
                       own->extent,
                       {own->taken.first, 1, 1},
                       own->wrap};
    memmove(stack->dimension + axis, stack->dimension + axis + 1,
            (size_t)(MAX_RANK - 1 - axis) * sizeof *own);
    stack->dimension[MAX_RANK - 1] = (Dimension){0};
}

Source *stacked_text_thin(Source *source, bool is_folded, Error *error)
{
    Metadata *stack = source->metadata;
    Shape whole = source_shape(source);
    Shape shape = {0};
    int axis = -1;
    for (int i = 0; stack && stack->is_stacked && i < whole.rank; i++) {
        if (stack->dimension[i].joined)
            axis = i;
        else
            shape.dim[shape.rank++] = whole.dim[i];
    }
    if (axis < 0 || shape_elements(&whole) == 0)
        return source;
    bool is_enough;
    bool is_known = is_one_enough(source, is_folded, &is_enough, error);
    if (is_known && !is_enough)
        return source;
    Source *thin = is_known ? generated_open("zeros", &shape, DTYPE_UINT8, 0, error) : NULL;
    if (thin) {
        drop_axis(stack, axis);
        thin->label = source->label;
        thin->metadata = stack;
        source->metadata = NULL;
    }
    source_close(source);
    return thin;
}
