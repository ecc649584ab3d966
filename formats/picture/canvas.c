#include "formats/picture/canvas.h"

#include "core/sizes.h"

#include <string.h>

enum { DOT = 2, DOTS_ACROSS = 5, DOTS_DOWN = 7 };

static const char CHARACTERS[] = "0123456789+-.e";

/* A byte for each row of dots, with the leftmost as 16. */
static const uint8_t GLYPHS[][DOTS_DOWN] = {
    {14, 17, 17, 17, 17, 17, 14}, {4, 12, 4, 4, 4, 4, 14},    {14, 17, 1, 2, 4, 8, 31},
    {14, 17, 1, 6, 1, 17, 14},    {2, 6, 10, 18, 31, 2, 2},   {31, 16, 30, 1, 1, 17, 14},
    {6, 8, 16, 30, 17, 17, 14},   {31, 1, 2, 4, 4, 8, 8},     {14, 17, 17, 14, 17, 17, 14},
    {14, 17, 17, 15, 1, 2, 12},   {0, 4, 4, 31, 4, 4, 0},     {0, 0, 0, 15, 0, 0, 0},
    {0, 0, 0, 0, 0, 12, 12},      {0, 0, 14, 17, 31, 16, 14},
};

void canvas_fill(const Canvas *canvas, int x0, int y0, int x1, int y1, Colour colour)
{
    int64_t right = min64(max64(x0, x1), canvas->width - 1);
    int64_t bottom = min64(max64(y0, y1), canvas->height - 1);
    for (int64_t y = max64(min64(y0, y1), 0); y <= bottom; y++)
        for (int64_t x = max64(min64(x0, x1), 0); x <= right; x++)
            canvas->pixels[y * canvas->width + x] = colour;
}

void canvas_write(const Canvas *canvas, int x, int y, const char *number, Colour colour)
{
    for (; *number; number++, x += GLYPH_WIDTH) {
        const char *known = strchr(CHARACTERS, *number);
        for (int dot = 0; known && dot < DOTS_ACROSS * DOTS_DOWN; dot++) {
            int row = dot / DOTS_ACROSS;
            int column = dot % DOTS_ACROSS;
            int left = x + DOT * column;
            int top = y + DOT * row;
            if (GLYPHS[known - CHARACTERS][row] & 16 >> column)
                canvas_fill(canvas, left, top, left + DOT - 1, top + DOT - 1, colour);
        }
    }
}
