#include "formats/source.h"

Shape source_shape(const Source *source)
{
    return source->reversed ? shape_reversed(&source->shape) : source->shape;
}

bool source_read(Source *source, Box *box, void *data, Error *error)
{
    return shape_elements(&box->size) == 0 || source->ops->read(source, box, data, error);
}

bool source_spool(Source *source, Error *error)
{
    return !source->sequential || source->ops->spool(source, error);
}

bool source_finish(Source *source, Error *error)
{
    return !source->ops->finish || source->ops->finish(source, error);
}

void source_cancel(Source *source)
{
    if (source->ops->cancel)
        source->ops->cancel(source);
}

void source_close(Source *source)
{
    if (source)
        source->ops->close(source);
}
