/* Finds the quantiles of lines that are too long to hold, in a few passes over their elements. Each
 * pass counts the next digit of the keys that may still be wanted. Once those are few, a last pass
 * collects them. */
#ifndef PIPELINE_ORDER_RADIX_SEARCH_H
#define PIPELINE_ORDER_RADIX_SEARCH_H

#include "core/error.h"
#include "kernels/order/quantiles.h"

typedef struct RadixSearch RadixSearch;

/* How many lines of this length can be searched well in so many bytes; at least 1. */
int64_t radix_search_capacity(const Quantiles *quantiles, int64_t length, int threads,
                              int64_t room);

/* Borrows `quantiles`. No line has more than `length` elements. */
RadixSearch *radix_search_open(const Quantiles *quantiles, int64_t lines, int64_t length,
                               int threads, int64_t room, Error *error);

bool radix_search_needs_pass(const RadixSearch *search);
bool radix_search_begin_pass(RadixSearch *search, Error *error);

/* A thread's own counters, for the next function. May wait for those of another. */
char *radix_search_borrow(RadixSearch *search);
void radix_search_return(RadixSearch *search, const char *counters);

/* Takes some of a line's elements. Each pass needs all of them once, in any order. */
void radix_search_add(RadixSearch *search, char *counters, int64_t line, const void *values,
                      int64_t count);

/* False if the elements were not those of the pass before. */
bool radix_search_end_pass(RadixSearch *search);

/* After the last pass: stores the results as [fraction][line]. */
void radix_search_store(const RadixSearch *search, void *results);

/* Accepts NULL. */
void radix_search_close(RadixSearch *search);

#endif
