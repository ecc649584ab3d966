#include "pipeline/top_k/heaps.h"

#include "core/machine.h"
#include "core/sizes.h"
#include "formats/internal/scratch_array.h"
#include "kernels/top_k/loops.h"

#include <pthread.h>
#include <stdlib.h>

/* Enough to be worth a write. */
enum { PAGE_CANDIDATES = 1024 };
/* Where memory is short, smaller pages let threads work side by side. */
enum { FEWEST_FRAMES = 4 };
enum { NO_PAGE = -1 };

/* As large as a Candidate, so that a page is an array of those. */
typedef struct {
    int64_t seen, unused;
} PageHeader;

typedef struct {
    PageHeader header;
    Candidate heap[];
} Page;

/* The place in memory for every page whose number leaves one remainder. */
typedef struct {
    pthread_mutex_t lock;
    int64_t page;
    bool has_spilled; /* some page of its own */
} Frame;

struct Heaps {
    Sink *result;
    int64_t lines, length, before, k;
    int64_t page_lines, page_bytes, pages, frames;
    atomic_llong written; /* pages */
    pthread_mutex_t spill_lock;
    Source *spill; /* a row for each page, opened when first needed */
    char *memory;
    Frame frame[];
};

Heaps *heaps_open(Sink *result, int64_t length, int64_t before, int64_t room, Error *error)
{
    int64_t k = result->shape.dim[result->shape.rank - 1];
    int64_t lines = shape_elements(&result->shape) / k;
    int64_t heap_bytes = heap_size(k) * (int64_t)sizeof(Candidate);
    int64_t page_lines = clamp64(room / FEWEST_FRAMES / heap_bytes, 1,
                                 min64(round_up(divide_up(PAGE_CANDIDATES, k), MOST_LANES), lines));
    int64_t page_bytes = (int64_t)sizeof(Page) + page_lines * heap_bytes;
    int64_t pages = divide_up(lines, page_lines);
    int64_t frames = clamp64(room / (page_bytes + (int64_t)sizeof(Frame)), 1, pages);
    Heaps *self = allocate(sizeof *self + (size_t)frames * sizeof(Frame), error);
    char *memory = self ? allocate((size_t)(frames * page_bytes), error) : NULL;
    if (!memory) {
        free(self);
        return NULL;
    }
    machine_prefer_huge_pages(memory, frames * page_bytes);
    *self = (Heaps){result,     lines,      length, before, k,
                    page_lines, page_bytes, pages,  frames, .memory = memory};
    pthread_mutex_init(&self->spill_lock, NULL);
    for (int64_t i = 0; i < frames; i++) {
        pthread_mutex_init(&self->frame[i].lock, NULL);
        self->frame[i].page = NO_PAGE;
    }
    return self;
}

int64_t heaps_bytes(const Heaps *heaps)
{
    return heaps->frames * (heaps->page_bytes + (int64_t)sizeof(Frame));
}

int64_t heaps_left_in_page(const Heaps *heaps, int64_t line)
{
    return heaps->page_lines - line % heaps->page_lines;
}

static Page *page_in(const Heaps *self, const Frame *frame)
{
    return (Page *)(self->memory + (frame - self->frame) * self->page_bytes);
}

static Box spill_row(const Heaps *self, int64_t page)
{
    return (Box){{page, 0}, {2, {1, self->page_bytes / (int64_t)sizeof(Candidate)}}};
}

static bool open_spill(Heaps *self, Error *error)
{
    Shape shape = spill_row(self, 0).size;
    shape.dim[0] = self->pages;
    self->spill = scratch_array_open(&shape, sizeof(Candidate), false, error);
    return self->spill != NULL;
}

static bool spill_page(Heaps *self, Frame *frame, Error *error)
{
    pthread_mutex_lock(&self->spill_lock);
    bool is_open = self->spill || open_spill(self, error);
    pthread_mutex_unlock(&self->spill_lock);
    frame->has_spilled |= is_open;
    Box row = spill_row(self, frame->page);
    return is_open && scratch_array_write(self->spill, &row, page_in(self, frame), error);
}

static bool fetch_page(Heaps *self, Frame *frame, int64_t page, Error *error)
{
    if (frame->page != NO_PAGE && !spill_page(self, frame, error))
        return false;
    frame->page = page;
    Box row = spill_row(self, page);
    if (frame->has_spilled)
        return source_read(self->spill, &row, page_in(self, frame), error);
    /* Even on first use, since a fresh page that is read before it is written faults twice. */
    memset(page_in(self, frame), 0, (size_t)self->page_bytes);
    return true;
}

Candidate *heaps_lock(Heaps *heaps, int64_t line, Error *error)
{
    int64_t page = line / heaps->page_lines;
    Frame *frame = &heaps->frame[page % heaps->frames];
    pthread_mutex_lock(&frame->lock);
    if (frame->page == page || fetch_page(heaps, frame, page, error))
        return page_in(heaps, frame)->heap + line % heaps->page_lines * heap_size(heaps->k);
    pthread_mutex_unlock(&frame->lock);
    return NULL;
}

/* The largest box that starts with element `first` in C order, and ends by `end`. */
static Box box_between(const Shape *shape, int64_t first, int64_t end)
{
    Box box = box_element(&(Box){.size = *shape}, first);
    int64_t elements = 1;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        box.size.dim[axis] = min64(shape->dim[axis] - box.start[axis], (end - first) / elements);
        elements *= box.size.dim[axis];
        if (box.size.dim[axis] < shape->dim[axis])
            break;
    }
    return box;
}

static bool write_page(Heaps *self, Candidate *heap, int64_t first_line, int64_t lines,
                       Error *error)
{
    for (int64_t i = 0; i < lines; i++) {
        Candidate *own = heap + i * heap_size(self->k);
        heap_sort(own, self->k);
        for (int64_t j = 0; j < self->k; j++)
            heap[i * self->k + j] = own[j].place ? candidate_moved(own[j], self->before) : own[j];
    }
    int64_t first = first_line * self->k;
    for (int64_t done = 0; done < lines * self->k;) {
        Box box = box_between(&self->result->shape, first + done, first + lines * self->k);
        if (!sink_write(self->result, &(WriteRequest){.box = &box, .data = heap + done}, error))
            return false;
        done += shape_elements(&box.size);
    }
    self->written++;
    return true;
}

bool heaps_unlock(Heaps *heaps, int64_t line, int64_t seen, Error *error)
{
    int64_t number = line / heaps->page_lines;
    int64_t first = number * heaps->page_lines;
    int64_t lines = min64(heaps->page_lines, heaps->lines - first);
    Frame *frame = &heaps->frame[number % heaps->frames];
    Page *page = page_in(heaps, frame);
    bool done = true;
    page->header.seen += seen;
    if (page->header.seen == lines * heaps->length) {
        done = write_page(heaps, page->heap, first, lines, error);
        frame->page = NO_PAGE;
    }
    pthread_mutex_unlock(&frame->lock);
    return done;
}

bool heaps_are_written(const Heaps *heaps)
{
    return heaps->written == heaps->pages;
}

void heaps_close(Heaps *heaps)
{
    if (!heaps)
        return;
    for (int64_t i = 0; i < heaps->frames; i++)
        pthread_mutex_destroy(&heaps->frame[i].lock);
    pthread_mutex_destroy(&heaps->spill_lock);
    source_close(heaps->spill);
    free(heaps->memory);
    free(heaps);
}
