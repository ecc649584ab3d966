/* Smooth lines and text in any script, through a Cairo and a Pango that are loaded when needed. */
#ifndef FORMATS_PICTURE_PEN_H
#define FORMATS_PICTURE_PEN_H

#include "core/error.h"
#include "core/library.h"
#include "formats/picture/chart.h"

extern const Library PEN_LIBRARY;

/* What the libraries and their fonts take. */
enum { PEN_BYTES = 24 << 20 };

/* Fails with ERROR_UNAVAILABLE, naming `label` and the package to install. */
bool pen_load(const char *label, Error *error);

typedef struct Pen Pen;

/* Draws on opaque pixels, which are 0xffRRGGBB and stay the caller's. Needs pen_load. */
Pen *pen_open(uint32_t *pixels, int width, int height, Error *error);

/* Closes it. False if any drawing has failed, which is for want of memory. */
bool pen_close(Pen *pen, Error *error);

/* Whole pixels, from the top left corner. */
typedef struct {
    int left, top, width, height;
} Area;

void pen_fill(Pen *pen, Area area, Colour colour);

/* Adds a point to the path, and a line to it if it `joins` the one before. */
void pen_add_point(Pen *pen, double x, double y, bool joins);

/* Draws the path and forgets it. A line without length is a dot. Width 0 fills its inside. */
void pen_draw_path(Pen *pen, double width, Colour colour);

typedef struct {
    int size; /* in pixels */
    Colour colour;
    int room;            /* a longer text loses its middle */
    double across, down; /* which point of the text is placed, each from 0 to 1 */
    bool is_bold;
    bool runs_up;
} Lettering;

/* The text is UTF-8, and no character of it is markup. */
void pen_write(Pen *pen, const char *text, int x, int y, const Lettering *style);

/* What that would cover, along the text and across it. */
Area pen_measure(Pen *pen, const char *text, const Lettering *style);

#endif
