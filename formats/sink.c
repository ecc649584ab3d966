#include "formats/sink.h"

bool sink_encode(Sink *sink, WriteRequest *request, Error *error)
{
    return !sink->ops->encode || sink->ops->encode(sink, request, error);
}

bool sink_write(Sink *sink, const WriteRequest *request, Error *error)
{
    return sink->ops->write(sink, request, error);
}

int64_t sink_take_block(Sink *sink, int number, Error *error)
{
    return sink->ops->take_block(sink, number, error);
}

bool sink_commit(Sink *sink, Error *error)
{
    return sink->ops->commit(sink, error);
}

void sink_close(Sink *sink)
{
    if (sink)
        sink->ops->close(sink);
}
