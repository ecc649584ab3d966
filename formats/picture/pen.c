#include "formats/picture/pen.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

const Library PEN_LIBRARY = {"Pango", "libpangocairo-1.0.so.0", "libpangocairo-1.0-0",
                             "pango_version_string"};

/* All their types are opaque, so their headers are not needed. */
#define FUNCTIONS(X)                                                           \
    X(void *, cairo_image_surface_create_for_data, void *, int, int, int, int) \
    X(void, cairo_surface_destroy, void *)                                     \
    X(void, cairo_surface_flush, void *)                                       \
    X(void *, cairo_create, void *)                                            \
    X(void, cairo_destroy, void *)                                             \
    X(int, cairo_status, void *)                                               \
    X(void, cairo_set_source_rgb, void *, double, double, double)              \
    X(void, cairo_set_line_width, void *, double)                              \
    X(void, cairo_set_line_cap, void *, int)                                   \
    X(void, cairo_set_line_join, void *, int)                                  \
    X(void, cairo_move_to, void *, double, double)                             \
    X(void, cairo_line_to, void *, double, double)                             \
    X(void, cairo_rectangle, void *, double, double, double, double)           \
    X(void, cairo_new_path, void *)                                            \
    X(void, cairo_stroke, void *)                                              \
    X(void, cairo_fill, void *)                                                \
    X(void, cairo_translate, void *, double, double)                           \
    X(void, cairo_rotate, void *, double)                                      \
    X(void, cairo_identity_matrix, void *)                                     \
    X(void *, cairo_font_options_create, void)                                 \
    X(void, cairo_font_options_set_antialias, void *, int)                     \
    X(void, cairo_font_options_destroy, void *)                                \
    X(void, cairo_set_font_options, void *, const void *)                      \
    X(void *, pango_cairo_create_layout, void *)                               \
    X(void, pango_cairo_show_layout, void *, void *)                           \
    X(void *, pango_font_description_from_string, const char *)                \
    X(void, pango_font_description_free, void *)                               \
    X(void, pango_layout_set_font_description, void *, const void *)           \
    X(void, pango_layout_set_text, void *, const char *, int)                  \
    X(void, pango_layout_set_auto_dir, void *, int)                            \
    X(void, pango_layout_set_width, void *, int)                               \
    X(void, pango_layout_set_ellipsize, void *, int)                           \
    X(void, pango_layout_get_pixel_size, void *, int *, int *)                 \
    X(void, g_object_unref, void *)

#define POINTER(result, name, ...) result (*name)(__VA_ARGS__);
#define SYMBOL(result, name, ...) {#name, &api.name},

static struct {
    FUNCTIONS(POINTER)
} api;

enum { FORMAT_ARGB32 = 0, ROUND = 1, ANTIALIAS_GREY = 2, ELLIPSIZE_MIDDLE = 2, PANGO_SCALE = 1024 };

struct Pen {
    void *surface, *cairo, *layout;
};

bool pen_load(const char *label, Error *error)
{
    const Symbol symbols[] = {FUNCTIONS(SYMBOL){NULL, NULL}};
    return library_bind(PEN_LIBRARY.file, symbols) ||
           fail(error, ERROR_UNAVAILABLE, "%s: --figure needs %s; install the package %s", label,
                PEN_LIBRARY.file, PEN_LIBRARY.package);
}

Pen *pen_open(uint32_t *pixels, int width, int height, Error *error)
{
    Pen *pen = allocate(sizeof *pen, error);
    if (!pen)
        return NULL;
    pen->surface = api.cairo_image_surface_create_for_data(pixels, FORMAT_ARGB32, width, height,
                                                           width * (int)sizeof *pixels);
    pen->cairo = api.cairo_create(pen->surface);
    api.cairo_set_line_cap(pen->cairo, ROUND);
    api.cairo_set_line_join(pen->cairo, ROUND);
    /* The machine's settings may ask for coloured fringes, which suit only its own screen. */
    void *options = api.cairo_font_options_create();
    api.cairo_font_options_set_antialias(options, ANTIALIAS_GREY);
    api.cairo_set_font_options(pen->cairo, options);
    api.cairo_font_options_destroy(options);
    pen->layout = api.pango_cairo_create_layout(pen->cairo);
    api.pango_layout_set_auto_dir(pen->layout, false);
    api.pango_layout_set_ellipsize(pen->layout, ELLIPSIZE_MIDDLE);
    return pen;
}

bool pen_close(Pen *pen, Error *error)
{
    bool is_sound = api.cairo_status(pen->cairo) == 0;
    api.g_object_unref(pen->layout);
    api.cairo_destroy(pen->cairo);
    api.cairo_surface_flush(pen->surface);
    api.cairo_surface_destroy(pen->surface);
    free(pen);
    return is_sound || fail_no_memory(error);
}

static void dip(Pen *pen, Colour colour)
{
    api.cairo_set_source_rgb(pen->cairo, (colour >> 24) / 255.0, (colour >> 16 & 0xff) / 255.0,
                             (colour >> 8 & 0xff) / 255.0);
}

void pen_fill(Pen *pen, Area area, Colour colour)
{
    api.cairo_rectangle(pen->cairo, area.left, area.top, area.width, area.height);
    pen_draw_path(pen, 0, colour);
}

void pen_add_point(Pen *pen, double x, double y, bool joins)
{
    (joins ? api.cairo_line_to : api.cairo_move_to)(pen->cairo, x, y);
}

void pen_draw_path(Pen *pen, double width, Colour colour)
{
    dip(pen, colour);
    api.cairo_set_line_width(pen->cairo, width);
    (width > 0 ? api.cairo_stroke : api.cairo_fill)(pen->cairo);
}

Area pen_measure(Pen *pen, const char *text, const Lettering *style)
{
    char name[64];
    snprintf(name, sizeof name, "Sans %s%dpx", style->is_bold ? "Bold " : "", style->size);
    void *font = api.pango_font_description_from_string(name);
    api.pango_layout_set_font_description(pen->layout, font);
    api.pango_font_description_free(font);
    api.pango_layout_set_width(pen->layout, style->room * PANGO_SCALE);
    api.pango_layout_set_text(pen->layout, text, -1);
    Area area = {0};
    api.pango_layout_get_pixel_size(pen->layout, &area.width, &area.height);
    return area;
}

void pen_write(Pen *pen, const char *text, int x, int y, const Lettering *style)
{
    Area area = pen_measure(pen, text, style);
    dip(pen, style->colour);
    api.cairo_translate(pen->cairo, x, y);
    if (style->runs_up)
        api.cairo_rotate(pen->cairo, -M_PI / 2);
    api.cairo_move_to(pen->cairo, -round(style->across * area.width),
                      -round(style->down * area.height));
    api.pango_cairo_show_layout(pen->cairo, pen->layout);
    api.cairo_new_path(pen->cairo);
    api.cairo_identity_matrix(pen->cairo);
}
