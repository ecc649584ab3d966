#include "formats/npz/checksum.h"

#include "formats/codecs/crc32.h"

#include <string.h>
#include <zlib.h>

/* Where the piece would go among the spans, or -1 if it is not wanted. */
static int place_of(const PartialChecksum *self, SummedSpan piece)
{
    int place = 0;
    while (place < self->count && self->span[place].end <= piece.begin)
        place++;
    if (place < self->count && self->span[place].begin < piece.end)
        return -1;
    bool begins_gap = piece.begin == (place > 0 ? self->span[place - 1].end : 0);
    return begins_gap || self->count < MOST_SUMMED_SPANS ? place : -1;
}

static void merge_with_next(PartialChecksum *self, int place)
{
    if (place < 0 || place + 1 >= self->count)
        return;
    SummedSpan *own = &self->span[place];
    SummedSpan *next = own + 1;
    if (own->end != next->begin)
        return;
    own->checksum = (uint32_t)crc32_combine(own->checksum, next->checksum, next->end - next->begin);
    own->end = next->end;
    memmove(next, next + 1, (size_t)(--self->count - place - 1) * sizeof *next);
}

void partial_checksum_add(PartialChecksum *partial, const void *data, int64_t bytes, int64_t offset)
{
    SummedSpan piece = {offset, offset + bytes, 0};
    pthread_mutex_lock(&partial->lock);
    bool is_wanted = bytes > 0 && place_of(partial, piece) >= 0;
    pthread_mutex_unlock(&partial->lock);
    if (!is_wanted)
        return;
    piece.checksum = crc32_extend(0, data, bytes);
    pthread_mutex_lock(&partial->lock);
    int place = place_of(partial, piece);
    if (place >= 0) {
        SummedSpan *own = &partial->span[place];
        memmove(own + 1, own, (size_t)(partial->count++ - place) * sizeof *own);
        *own = piece;
        merge_with_next(partial, place);
        merge_with_next(partial, place - 1);
    }
    pthread_mutex_unlock(&partial->lock);
}

SummedSpan partial_checksum_start(const PartialChecksum *partial, int64_t total, int64_t *next)
{
    int started = partial->count > 0 && partial->span[0].begin == 0;
    *next = started < partial->count ? partial->span[started].begin : total;
    return started ? partial->span[0] : (SummedSpan){0};
}
