/* The heaps of all the lines that top_k searches. Lines are numbered in C order, and kept in pages.
 * A page is sorted and written as soon as it has seen all its elements, in whatever order they
 * came. Unfinished pages that do not fit in memory wait in TMPDIR. */
#ifndef PIPELINE_TOP_K_HEAPS_H
#define PIPELINE_TOP_K_HEAPS_H

#include "formats/sink.h"
#include "kernels/top_k/heap.h"

typedef struct Heaps Heaps;

/* Borrows `result`, which is not empty, and takes Candidates: the lines' axes, and then k. Each
 * line has `length` elements. Their positions are written as if `before` others went before them.
 * It keeps within `room` bytes, but holds at least one heap. */
Heaps *heaps_open(Sink *result, int64_t length, int64_t before, int64_t room, Error *error);

int64_t heaps_bytes(const Heaps *heaps);

/* How many lines from this one on could be in its page. */
int64_t heaps_left_in_page(const Heaps *heaps, int64_t line);

/* Gives one thread the line's page, and returns the line's heap, after which lie the rest. NULL
 * after a failure, which leaves nothing locked. */
Candidate *heaps_lock(Heaps *heaps, int64_t line, Error *error);

/* Counts `seen` more elements of the page's lines as offered. */
bool heaps_unlock(Heaps *heaps, int64_t line, int64_t seen, Error *error);

bool heaps_are_written(const Heaps *heaps);

/* Accepts NULL. */
void heaps_close(Heaps *heaps);

#endif
