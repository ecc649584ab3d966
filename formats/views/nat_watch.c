#include "formats/views/nat_watch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Source base;
    Source *times;
    Warnings *warnings;
    atomic_bool has_seen;
} NatWatch;

static Source *times_of(const Source *source)
{
    return ((const NatWatch *)source)->times;
}

static void look_at(Source *source, const Box *box, const char *data)
{
    uint64_t nat = source->swapped ? __builtin_bswap64((uint64_t)NOT_A_TIME) : (uint64_t)NOT_A_TIME;
    bool found = false;
    for (int64_t i = 0, count = shape_elements(&box->size); i < count; i++) {
        uint64_t bits;
        memcpy(&bits, data + i * (int64_t)sizeof bits, sizeof bits);
        found |= bits == nat;
    }
    if (found)
        atomic_store(&((NatWatch *)source)->has_seen, true);
}

static bool watch_read(Source *source, Box *box, void *data, Error *error)
{
    if (!source_read(times_of(source), box, data, error))
        return false;
    look_at(source, box, data);
    return true;
}

static bool watch_read_every(Source *source, const Box *box, const int64_t *step, void *data,
                             Error *error)
{
    if (!times_of(source)->ops->read_every(times_of(source), box, step, data, error))
        return false;
    look_at(source, box, data);
    return true;
}

static bool watch_spool(Source *source, Error *error)
{
    source->sequential = false;
    return source_spool(times_of(source), error);
}

static bool watch_finish(Source *source, Error *error)
{
    NatWatch *self = (NatWatch *)source;
    return source_finish(self->times, error) &&
           (!atomic_load(&self->has_seen) ||
            warnings_add(self->warnings, error,
                         "%s: holds NaT, a missing time, which counts as a huge negative number; "
                         "add the item missing=%" PRId64 " to make it NaN, or decode=no if that "
                         "is meant",
                         source->label, NOT_A_TIME));
}

static void watch_cancel(Source *source)
{
    source_cancel(times_of(source));
}

static int64_t watch_seam(const Source *source, int axis, int64_t position, int64_t reach)
{
    return source_seam(times_of(source), axis, position, reach);
}

static void watch_close(Source *source)
{
    source_close(times_of(source));
    free(source);
}

Source *nat_watch_open(Source *times, Warnings *warnings, Error *error)
{
    static const SourceOps OPS[] = {{watch_read, NULL, watch_spool, watch_finish, watch_cancel,
                                     watch_close, .seam = watch_seam},
                                    {watch_read, watch_read_every, watch_spool, watch_finish,
                                     watch_cancel, watch_close, .seam = watch_seam}};
    if (!times || times->dtype != DTYPE_INT64 || !times->metadata || !times->metadata->may_hold_nat)
        return times;
    NatWatch *self = allocate(sizeof *self, error);
    if (!self) {
        source_close(times);
        return NULL;
    }
    self->base = *times;
    self->base.ops = &OPS[times->ops->read_every != NULL];
    self->base.decoder = source_decoder(times);
    self->times = times;
    self->warnings = warnings;
    times->metadata = NULL;
    return &self->base;
}
