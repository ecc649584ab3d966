#include "formats/internal/sink_bundle.h"

#include "core/sizes.h"

/* Boxes hold whole chunks of all members if that makes them at most so many times the largest. */
enum { MOST_COMMON_CHUNKS = 8 };

int sink_bundle_offset(const DType *dtype, int members, int number)
{
    int size = number < members ? dtype_size(dtype[number]) : 0;
    int offset = 0;
    for (int i = 0; i < members; i++)
        if (dtype_size(dtype[i]) > size || (dtype_size(dtype[i]) == size && i < number))
            offset += dtype_size(dtype[i]);
    return offset;
}

static const void *data_of(const SinkBundle *self, const WriteRequest *request, int number)
{
    return (const char *)request->data + shape_elements(&request->box->size) *
                                             sink_bundle_offset(self->dtype, self->members, number);
}

/* `own` lends its memory for encoding, and may be `request`. */
static bool write_member(const SinkBundle *self, int number, const WriteRequest *request,
                         WriteRequest *own, Error *error)
{
    const void *data = request->data;
    own->box = request->box;
    own->data = data_of(self, request, number);
    bool done = sink_encode(self->member[number], own, error) &&
                sink_write(self->member[number], own, error);
    own->data = data;
    return done;
}

/* Members that take boxes in any order are written here, where threads need not take turns. */
static bool bundle_encode(Sink *sink, WriteRequest *request, Error *error)
{
    const SinkBundle *self = (SinkBundle *)sink;
    for (int i = 0; i < self->members; i++)
        if (!self->member[i]->sequential && !write_member(self, i, request, request, error))
            return false;
    if (!sink->sequential)
        return true;
    const void *data = request->data;
    request->data = data_of(self, request, self->lead);
    bool done = sink_encode(self->member[self->lead], request, error);
    request->data = data;
    return done;
}

static bool bundle_write(Sink *sink, const WriteRequest *request, Error *error)
{
    SinkBundle *self = (SinkBundle *)sink;
    if (!sink->sequential)
        return true;
    WriteRequest encoded = *request;
    encoded.data = data_of(self, request, self->lead);
    bool done = sink_write(self->member[self->lead], &encoded, error);
    for (int i = self->lead + 1; done && i < self->members; i++)
        done = !self->member[i]->sequential || write_member(self, i, request, &self->spare, error);
    return done;
}

static void bundle_close(Sink *sink)
{
    text_free(&((SinkBundle *)sink)->spare.encoded);
}

static Shape common_chunks(const Shape *a, const Shape *b, const Shape *shape)
{
    const Shape *larger =
        b->rank == 0 || (a->rank && shape_elements(a) > shape_elements(b)) ? a : b;
    if (a->rank == 0 || b->rank == 0)
        return *larger;
    Shape both = *a;
    double growth = 1;
    for (int axis = 0; axis < both.rank; axis++) {
        int64_t most = shape->dim[axis] > 0 ? shape->dim[axis] : INT64_MAX;
        both.dim[axis] = common_multiple(a->dim[axis], b->dim[axis], most);
        growth *= (double)both.dim[axis] / (double)larger->dim[axis];
    }
    return growth <= MOST_COMMON_CHUNKS ? both : *larger;
}

Sink *sink_bundle_init(SinkBundle *bundle, Sink *const *member, const DType *dtype, int members)
{
    static const SinkOps OPS = {bundle_encode, bundle_write, .close = bundle_close};
    *bundle = (SinkBundle){{&OPS, dtype[0], member[0]->shape, .most_writers = 0},
                           members,
                           member,
                           dtype,
                           .lead = members};
    Sink *all = &bundle->sink;
    for (int i = members - 1; i >= 0; i--) {
        const Sink *own = member[i];
        bundle->lead = own->sequential ? i : bundle->lead;
        all->sequential |= own->sequential;
        all->dtype = dtype_size(own->dtype) > dtype_size(all->dtype) ? own->dtype : all->dtype;
        all->chunks = common_chunks(&all->chunks, &own->chunks, &all->shape);
        all->encoded_bytes = (int)max64(all->encoded_bytes, own->encoded_bytes);
        all->coder_bytes = max64(all->coder_bytes, own->coder_bytes);
        all->standing_bytes =
            max64(all->standing_bytes, own->standing_bytes + own->description.bytes);
    }
    return all;
}
