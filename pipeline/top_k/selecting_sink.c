#include "pipeline/top_k/selecting_sink.h"

#include "core/sizes.h"
#include "kernels/top_k/priming.h"

/* A thread gives up its page while it searches further than so many elements, so that threads can
 * share even one line. */
enum { LOCKED_ELEMENTS = 4096 };

/* Where many lines run across the storage, a box should take many elements of each at a visit. */
enum { MANY_LINES = 4096, BOX_LINES = 512, BOX_LENGTH = 256 };

/* A box's part of some consecutive lines in one page, which is locked. */
typedef struct {
    const SelectingSink *sink;
    int64_t line, lines;
    int64_t first, length; /* along the lines */
    Candidate *heap;       /* of the first; NULL once the page could not be locked again */
} Visit;

static u64 load_bits(const void *data, int64_t index, u64 bytes)
{
    return bytes == 4   ? ((const u32 *)data)[index]
           : bytes == 8 ? ((const u64 *)data)[index]
           : bytes == 2 ? ((const u16 *)data)[index]
                        : ((const u8 *)data)[index];
}

static int64_t search(Visit *visit, const Strip *strip, int64_t step, u64 *hits, Error *error)
{
    const SelectingSink *sink = visit->sink;
    int64_t near = visit->length;
    if ((near - step) * strip->lanes > 2 * LOCKED_ELEMENTS)
        near = step + LOCKED_ELEMENTS / strip->lanes;
    step = sink->search(strip, step, near, hits);
    if (*hits || near == visit->length)
        return step;
    /* This cannot finish the page, and so cannot fail. */
    heaps_unlock(sink->heaps, visit->line, 0, error);
    step = sink->search(strip, step, visit->length, hits);
    visit->heap = heaps_lock(sink->heaps, visit->line, error);
    return step;
}

/* The strip starts with the visit's line number `line`. */
static void offer_strip(Visit *visit, Strip *strip, int64_t line, Priming *priming, Error *error)
{
    const Ranking *ranking = &visit->sink->sieve.ranking;
    int64_t k = visit->sink->sieve.k;
    int64_t size = heap_size(k);
    int64_t step = priming ? heap_prime(priming, visit->heap + line * size, k, strip->data,
                                        visit->length, visit->first, ranking)
                           : 0;
    for (int lane = 0; lane < strip->lanes && step < visit->length; lane++)
        strip->wanted[lane] =
            range_that_beats(visit->heap[(line + lane) * size], visit->first + step, ranking);
    for (; step < visit->length && visit->heap; step++) {
        u64 hits = 0;
        step = search(visit, strip, step, &hits, error);
        for (; hits && visit->heap; hits &= hits - 1) {
            int lane = __builtin_ctzll(hits);
            int64_t position = visit->first + step;
            Candidate *heap = visit->heap + (line + lane) * size;
            u64 bits = load_bits(strip->data, step * strip->stride + lane, ranking->rule.bytes);
            heap_offer(heap, k, candidate_of(bits, position, *ranking));
            strip->wanted[lane] = range_that_beats(heap[0], position + 1, ranking);
        }
    }
}

/* The lines lie end to end if `stride` is 1, and else side by side. */
static void offer_elements(Visit *visit, const char *data, int64_t stride, Error *error)
{
    Strip strip;
    strip.stride = stride;
    int64_t line_bytes = dtype_size(visit->sink->base.dtype) * (stride == 1 ? visit->length : 1);
    Priming *priming = stride == 1 ? priming_for(visit->sink->sieve.k, visit->length,
                                                 dtype_size(visit->sink->base.dtype))
                                   : NULL;
    for (int64_t line = 0; line < visit->lines && visit->heap; line += strip.lanes) {
        strip.data = data + line * line_bytes;
        strip.lanes = stride == 1 ? 1 : (int)min64(visit->lines - line, MOST_LANES);
        offer_strip(visit, &strip, line, priming, error);
    }
}

static void offer_survivors(const Visit *visit, const Candidate *survivor, int64_t each)
{
    int64_t k = visit->sink->sieve.k;
    int64_t size = heap_size(k);
    int64_t origin = visit->sink->gets == GETS_BEST ? 0 : visit->first;
    for (int64_t line = 0; line < visit->lines; line++)
        for (int64_t i = 0; i < each; i++, survivor++)
            if (survivor->place && origin + candidate_position(*survivor) >= visit->first)
                heap_offer(visit->heap + line * size, k, candidate_moved(*survivor, origin));
}

static Box without_axis(const Box *box, int axis)
{
    Box rest = {0};
    for (int i = 0; i < box->size.rank; i++) {
        rest.start[rest.size.rank] = box->start[i];
        rest.size.dim[rest.size.rank] = box->size.dim[i];
        rest.size.rank += i != axis;
    }
    return rest;
}

static bool write_box(Sink *sink, const WriteRequest *request, Error *error)
{
    const SelectingSink *self = (SelectingSink *)sink;
    const Box *box = request->box;
    int axis = self->sieve.axis;
    int64_t survivors = self->gets == GETS_BEST        ? self->sieve.k
                        : self->gets == GETS_SURVIVORS ? sieve_survivors(&self->sieve, &box->size)
                                                       : 0;
    int64_t strides[MAX_RANK];
    shape_strides(&box->size, strides);
    int64_t stride = strides[axis];
    Box own = without_axis(box, axis);
    Box all = without_axis(&(Box){.size = sink->shape}, axis);
    Runs runs = box_runs(&own, &all.size);
    Visit visit = {self, .first = box->start[axis], .length = box->size.dim[axis]};
    /* `done` counts the box's lines. */
    for (int64_t done = 0; done < runs.count * runs.length; done += visit.lines) {
        visit.line = runs_offset(&runs, done / runs.length) + done % runs.length;
        visit.lines =
            min64(runs.length - done % runs.length, heaps_left_in_page(self->heaps, visit.line));
        if (stride > 1)
            visit.lines = min64(visit.lines, stride - done % stride);
        if (!(visit.heap = heaps_lock(self->heaps, visit.line, error)))
            return false;
        int64_t element = done / stride * visit.length * stride + done % stride;
        if (survivors > 0)
            offer_survivors(&visit, (const Candidate *)request->data + done * survivors, survivors);
        else
            offer_elements(&visit, (const char *)request->data + element * dtype_size(sink->dtype),
                           stride, error);
        if (!visit.heap ||
            !heaps_unlock(self->heaps, visit.line, visit.lines * visit.length, error))
            return false;
    }
    return true;
}

Shape selecting_sink_boxes(const Shape *shape, int axis)
{
    int64_t stride[MAX_RANK];
    shape_strides(shape, stride);
    if (stride[axis] < MANY_LINES)
        return (Shape){0};
    Shape box = *shape;
    int64_t lines = BOX_LINES;
    for (int i = shape->rank - 1; i >= 0; i--) {
        box.dim[i] = min64(shape->dim[i], i == axis ? BOX_LENGTH : lines);
        lines = i == axis ? lines : divide_up(lines, box.dim[i]);
    }
    return box;
}

void selecting_sink_init(SelectingSink *sink, DType dtype, const Shape *shape, const Sieve *sieve,
                         Heaps *heaps)
{
    static const SinkOps OPS = {.write = write_box};
    *sink = (SelectingSink){{&OPS, dtype, *shape, selecting_sink_boxes(shape, sieve->axis),
                             .is_temporary = true, .keeps_little = true, .only_copies = true},
                            *sieve,
                            .heaps = heaps,
                            .search = strip_search(dtype_size(dtype))};
}
