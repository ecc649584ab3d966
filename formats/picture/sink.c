/* Picks the chart for a result, feeds it the boxes, and writes it out at the commit. */
#include "formats/picture/figure.h"
#include "formats/picture/pen.h"
#include "formats/picture/picture.h"
#include "formats/picture/png_writer.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What a thread's stack holds while it adds a patch. */
enum { ADDING_BYTES = 64 << 10 };

typedef struct {
    Sink base;
    StagedFile file;
    const OutputOptions *options;
    int axes;           /* that are longer than 1 */
    int axis[MAX_RANK]; /* which those are */
    Chart *chart;
    FramedChart *figure; /* NULL without --figure */
} PictureSink;

static bool picture_write(Sink *sink, const WriteRequest *request, Error *error)
{
    (void)error;
    const PictureSink *picture = (const PictureSink *)sink;
    const Box *box = request->box;
    int across = picture->axis[picture->axes - 1];
    Patch patch = {0, box->start[across], 1, box->size.dim[across], sink->dtype, request->data};
    if (picture->axes == 2) {
        patch.top = box->start[picture->axis[0]];
        patch.rows = box->size.dim[picture->axis[0]];
    }
    if (shape_elements(&box->size) > 0)
        picture->chart->ops->add(picture->chart, &patch);
    return true;
}

static bool picture_commit(Sink *sink, Error *error)
{
    PictureSink *picture = (PictureSink *)sink;
    const double *range = picture->options->range;
    sink->legend =
        (Legend){.is_drawn = true, .has_range = range != NULL, .is_asked = range != NULL};
    if (range)
        sink->legend.range = (ValueRange){range[0], range[1]};
    picture->chart->ops->finish(picture->chart, &sink->legend);
    const char *job = picture->file.in_place ? NULL : picture->options->job;
    const Chart *chart = picture->figure
                             ? figure_draw(picture->figure, picture->chart, &sink->legend, error)
                             : picture->chart;
    return chart && png_writer_put(&picture->file, chart, &sink->legend, job, error);
}

static void picture_close(Sink *sink)
{
    PictureSink *picture = (PictureSink *)sink;
    if (picture->chart)
        picture->chart->ops->close(picture->chart);
    figure_close(picture->figure);
    staged_file_close(&picture->file);
    free(picture);
}

static bool check_result(const PictureSink *picture, const char *label, Error *error)
{
    const Shape *shape = &picture->base.shape;
    if (dtype_is_complex(picture->base.dtype))
        return fail(error, ERROR_USAGE,
                    "%s: complex values cannot be drawn; take abs(), angle(), real() or imag() "
                    "with eval",
                    label);
    if (shape_elements(shape) == LENGTH_UNKNOWN)
        return fail(error, ERROR_USAGE,
                    "%s: a picture needs the input's length; give the input a full shape=", label);
    if (shape_elements(shape) == 0)
        return fail(error, ERROR_USAGE,
                    "%s: the result is empty (%s); check the input and its slice", label,
                    shape_text(shape).text);
    if (picture->axes == 0)
        return fail(error, ERROR_USAGE,
                    "%s: a single value cannot be drawn; drop -o to see it, or keep an axis in the "
                    "slice or reduction",
                    label);
    return picture->axes <= 2 ||
           fail(error, ERROR_USAGE,
                "%s: a picture has one or two axes, but the result is %s; take a slice such as "
                "'FILE[0]', or a reduction such as eval 'mean(x, axis=0)'",
                label, shape_text(shape).text);
}

static bool prepare(PictureSink *picture, const OutputName *name, const Result *result,
                    Error *error)
{
    bool is_figure = name->options->figure.is_wanted;
    const char *label = strcmp(name->path, "-") == 0 ? "standard output" : name->path;
    if (name->gzip)
        return fail(error, ERROR_USAGE, "%s: a PNG file is compressed already; drop .gz", label);
    if (!check_result(picture, label, error) || !png_writer_load(label, error) ||
        (is_figure && !pen_load(label, error)))
        return false;
    const int64_t *extent = picture->base.shape.dim;
    picture->chart = picture->axes == 1
                         ? line_plot_create(extent[picture->axis[0]], error)
                         : heat_map_create(picture->base.dtype, extent[picture->axis[0]],
                                           extent[picture->axis[1]], error);
    if (!picture->chart)
        return false;
    picture->base.standing_bytes = picture->chart->bytes + (is_figure ? figure_bytes() : 0);
    picture->base.standing = "pixels";
    const MemoryGate *gate = &name->options->memory;
    return (!gate->admit || gate->admit(gate->context, &picture->base, error)) &&
           (!is_figure || (picture->figure = figure_open(name->options, result, picture->axis,
                                                         picture->axes, error))) &&
           staged_file_open(&picture->file, name->path, name->options->force, error) &&
           (!isatty(picture->file.fd) ||
            fail(error, ERROR_USAGE, "%s is a terminal; redirect it, or give -o a file", label));
}

Sink *picture_create(const OutputName *name, const Result *result, Error *error)
{
    static const SinkOps OPS = {NULL, picture_write, picture_commit, picture_close, NULL};
    PictureSink *picture = allocate(sizeof *picture, error);
    if (!picture)
        return NULL;
    picture->base = (Sink){
        .ops = &OPS, .dtype = result->dtype, .shape = result->shape, .coder_bytes = ADDING_BYTES};
    picture->base.file = &picture->file;
    picture->file.fd = -1;
    picture->options = name->options;
    for (int axis = 0; axis < result->shape.rank; axis++)
        if (result->shape.dim[axis] != 1)
            picture->axis[picture->axes++] = axis;
    if (!prepare(picture, name, result, error)) {
        picture_close(&picture->base);
        return NULL;
    }
    return &picture->base;
}
