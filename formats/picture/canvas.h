/* Rectangles and numbers, drawn on a small grid of pixels. What falls outside is dropped. */
#ifndef FORMATS_PICTURE_CANVAS_H
#define FORMATS_PICTURE_CANVAS_H

#include "formats/picture/chart.h"

enum { GLYPH_WIDTH = 12, GLYPH_HEIGHT = 14 }; /* the width includes a gap */

typedef struct {
    int width, height;
    Colour *pixels;
} Canvas;

/* Fills the rectangle that has these two opposite corners, both included. */
void canvas_fill(const Canvas *canvas, int x0, int y0, int x1, int y1, Colour colour);

/* Writes digits and "+-.e", from their top left corner. */
void canvas_write(const Canvas *canvas, int x, int y, const char *number, Colour colour);

#endif
