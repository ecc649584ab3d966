/* A box of a source, as a source of its own. */
#ifndef FORMATS_VIEWS_WINDOW_H
#define FORMATS_VIEWS_WINDOW_H

#include "formats/source.h"

typedef struct {
    Source base;
    Source *whole;
    int64_t start[MAX_RANK]; /* by stored axis */
} Window;

/* `box` is in the axes that the user sees. Borrows `whole`, which must not be sequential, and its
 * metadata, of which only the names then hold. A window is never closed. */
Source *window_open(Window *window, Source *whole, const Box *box);

#endif
