/* The host's inner loops for order statistics; see host/vector_unit.h. */
#ifndef KERNELS_ORDER_LOOPS_H
#define KERNELS_ORDER_LOOPS_H

#include "kernels/order/keys.h"

/* A panel holds the keys of so many lines, which are searched side by side. */
enum { PANEL_LINES = 32, LONGEST_PANEL = INT16_MAX };

/* Sixteen bits of a key from each line, offset so that they compare as signed numbers. */
typedef int16_t PanelRow[PANEL_LINES];

/* Element i of a line lies (member ? member[i] : i) * stride elements from its start. */
typedef struct {
    const void *data;
    KeyRule rule;
    int64_t length, stride;
    const int32_t *member;
} Lines;

/* A panel has a plane of `length` rows for each digit of the keys, the highest first, and a spare.
 */
static inline int panel_planes(int bytes)
{
    return (bytes + 1) / 2 + 1;
}

typedef struct {
    /* Gives the keys of the line that starts at `data`, and returns its count of NaNs. */
    int64_t (*load_line)(const Lines *line, u64 *key);
    /* The same for PANEL_LINES lines, which start so many elements from `data`, in rising order. */
    void (*load_panel)(const Lines *lines, const int64_t *start, PanelRow *panel, int16_t *nans);
    /* Finds each line's key of that rank; and unless `next` is NULL, that of the next rank. */
    void (*search_panel)(PanelRow *panel, int length, const int16_t *rank, u64 *key, u64 *next);
} OrderLoops;

/* By the logarithm of a key's bytes. Those for another processor are all zeros. */
enum { KEY_WIDTHS = 4 };
extern const OrderLoops PORTABLE_ORDER_LOOPS[KEY_WIDTHS], AVX2_ORDER_LOOPS[KEY_WIDTHS];

const OrderLoops *order_loops(int bytes);

#endif
