#include "formats/views/window.h"

static bool window_read(Source *source, Box *box, void *data, Error *error)
{
    const Window *self = (const Window *)source;
    Box within = *box;
    for (int axis = 0; axis < box->size.rank; axis++)
        within.start[axis] += self->start[axis];
    return source_read(self->whole, &within, data, error);
}

static bool window_finish(Source *source, Error *error)
{
    return source_finish(((Window *)source)->whole, error);
}

Source *window_open(Window *window, Source *whole, const Box *box)
{
    static const SourceOps OPS = {window_read, .finish = window_finish};
    *window = (Window){*whole, whole, {0}};
    window->base.ops = &OPS;
    window->base.decoder = source_decoder(whole);
    for (int axis = 0; axis < box->size.rank; axis++) {
        int stored = source_stored_axis(whole, axis);
        window->start[stored] = box->start[axis];
        window->base.shape.dim[stored] = box->size.dim[axis];
    }
    return &window->base;
}
