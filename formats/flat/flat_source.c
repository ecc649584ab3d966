#include "formats/flat/flat_source.h"

#include "core/io.h"
#include "core/sizes.h"
#include "core/strided.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Short runs with no more than this between them share a read: a system call costs more. */
enum { SHARED_READ_GAP = 4096, SHARED_READ_BYTES = 1 << 16 };
enum { SCATTERED_ROWS = 256 };

typedef struct {
    Source base;
    SourceOps ops;
    Input *input;
    Surplus surplus;
    Extent extent;    /* where the array lies, unless sequential */
    int spool_fd;     /* -1 unless spooled */
    int64_t streamed; /* bytes taken so far, if sequential */
} FlatSource;

static bool fail_size(const Source *source, int64_t bytes, Error *error)
{
    int64_t elements = shape_elements(&source->shape);
    Shape shape = source_shape(source);
    if (elements == LENGTH_UNKNOWN)
        return fail(error, ERROR_DATA,
                    "%s: %" PRId64 " bytes of data do not make a whole %s array of shape %s; check "
                    "dtype=, shape= and skip=",
                    source->label, bytes, dtype_name(source->dtype), shape_text(&shape).text);
    int64_t needed = elements * dtype_size(source->dtype);
    const char *advice = bytes < needed ? "it is truncated, or that is not its shape"
                                        : "check its type and shape, or give trailer=yes";
    if (source->length_assumed)
        advice = "that length is the other operand's; to broadcast a stream, give its full shape=";
    return fail(error, ERROR_DATA,
                "%s: has %s%" PRId64 " bytes of data, but %s of shape %s takes %" PRId64 "; %s",
                source->label, source->sequential && bytes > needed ? "at least " : "", bytes,
                dtype_name(source->dtype), shape_text(&shape).text, needed, advice);
}

/* Checks the shape against the number of bytes there are, and fills in an unknown extent. */
static bool settle_shape(FlatSource *flat, int64_t bytes, Error *error)
{
    Shape *shape = &flat->base.shape;
    int64_t *unknown = NULL;
    int64_t known_bytes = dtype_size(flat->base.dtype);
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->dim[axis] == LENGTH_UNKNOWN)
            unknown = &shape->dim[axis];
        else
            known_bytes *= shape->dim[axis];
    }
    bool fits = bytes == known_bytes || (bytes > known_bytes && flat->surplus == SURPLUS_IGNORED);
    if (unknown)
        fits = known_bytes > 0 && bytes % known_bytes == 0;
    if (!fits)
        return fail_size(&flat->base, bytes, error);
    if (unknown)
        *unknown = bytes / known_bytes;
    return true;
}

static bool read_stream(FlatSource *flat, Box *box, void *data, Error *error)
{
    const Source *source = &flat->base;
    int64_t wanted = shape_elements(&box->size) * dtype_size(source->dtype);
    int64_t got = input_read(flat->input, data, wanted, error);
    if (got < 0)
        return false;
    flat->streamed += got;
    if (got == wanted)
        return true;
    int64_t row_bytes = shape_row_elements(&source->shape) * dtype_size(source->dtype);
    if (shape_elements(&source->shape) != LENGTH_UNKNOWN || flat->streamed % row_bytes != 0 ||
        got % row_bytes != 0)
        return fail_size(source, flat->streamed, error);
    box->size.dim[0] = got / row_bytes;
    return true;
}

static bool skip_to(FlatSource *flat, int64_t offset, Error *error)
{
    int64_t skipped = input_skip(flat->input, offset - flat->streamed, error);
    flat->streamed += max64(skipped, 0);
    return skipped >= 0 &&
           (flat->streamed == offset || fail_size(&flat->base, flat->streamed, error));
}

static bool check_read(const FlatSource *flat, int64_t got, int64_t wanted, Error *error)
{
    if (got < 0)
        return input_fail_reading(flat->input, error);
    return got == wanted ||
           fail(error, ERROR_DATA, "%s: shrank while it was read", flat->base.label);
}

static bool read_span(FlatSource *flat, void *data, int64_t bytes, int64_t offset, Error *error)
{
    if (flat->base.sequential)
        return skip_to(flat, offset, error) &&
               read_stream(flat, &(Box){.size = {1, {bytes / dtype_size(flat->base.dtype)}}}, data,
                           error);
    if (flat->spool_fd < 0)
        return input_read_at(flat->input, data, bytes, flat->extent.offset + offset, error);
    return check_read(flat, read_at(flat->spool_fd, data, bytes, offset), bytes, error);
}

/* The first of the last axes whose runs lie close enough to be read together, gaps and all. */
static int first_shared_axis(const Runs *runs, int64_t size)
{
    int axis = runs->outer.rank;
    if (runs->length * size > SHARED_READ_GAP)
        return axis;
    for (int64_t span = runs->length; axis > 0 && span * size <= SHARED_READ_BYTES; axis--) {
        int64_t stride = runs->stride[axis - 1];
        if ((stride - span) * size > SHARED_READ_GAP || stride * size > SHARED_READ_BYTES / 2)
            break;
        span += (runs->outer.dim[axis - 1] - 1) * stride;
    }
    return axis;
}

static bool read_shared(FlatSource *flat, const Runs *runs, int first_axis, char *data,
                        Error *error)
{
    int size = dtype_size(flat->base.dtype);
    Shape piece = {runs->outer.rank - first_axis, {0}};
    int64_t stride[MAX_RANK];
    memcpy(piece.dim, runs->outer.dim + first_axis, (size_t)piece.rank * sizeof *piece.dim);
    memcpy(stride, runs->stride + first_axis, (size_t)piece.rank * sizeof *stride);
    int64_t runs_per_index = shape_row_elements(&piece);
    if (runs->length > 1) {
        stride[piece.rank] = 1;
        piece.dim[piece.rank++] = runs->length;
    }
    char shared[SHARED_READ_BYTES];
    int64_t extent = runs->outer.dim[first_axis];
    for (int64_t run = 0; run < runs->count; run += piece.dim[0] * runs_per_index) {
        piece.dim[0] =
            min64(extent - run / runs_per_index % extent, SHARED_READ_BYTES / (stride[0] * size));
        int64_t elements = shape_elements(&piece);
        int64_t span = strided_offset(&piece, stride, elements - 1) + 1;
        if (!read_span(flat, shared, span * size, runs_offset(runs, run) * size, error))
            return false;
        strided_gather(&(Strided){shared, &piece, stride, size}, 0, elements,
                       data + run * runs->length * size);
    }
    return true;
}

static bool flat_read_every(Source *source, const Box *box, const int64_t *step, void *data,
                            Error *error)
{
    FlatSource *flat = (FlatSource *)source;
    int64_t size = dtype_size(source->dtype);
    Runs runs = box_runs_every(box, step, &source->shape);
    int first_axis = first_shared_axis(&runs, size);
    if (first_axis < runs.outer.rank)
        return read_shared(flat, &runs, first_axis, data, error);
    for (int64_t run = 0; run < runs.count; run++)
        if (!read_span(flat, (char *)data + run * runs.length * size, runs.length * size,
                       runs_offset(&runs, run) * size, error))
            return false;
    return true;
}

/* Each call takes rows that follow each other in the file. */
static bool flat_read_scattered(Source *source, const Box *box, const Strided *to, Error *error)
{
    FlatSource *flat = (FlatSource *)source;
    Runs runs = box_runs(box, &source->shape);
    int64_t size = to->element_size;
    int64_t row = 1;
    /* Rows that also follow each other in memory count as one. */
    for (int axis = box->size.rank - 1; axis >= 0 && to->stride[axis] == row && row < runs.length;
         axis--)
        row *= box->size.dim[axis];
    struct iovec place[SCATTERED_ROWS];
    for (int64_t position = 0; position < runs.count * runs.length;) {
        int64_t within = position % runs.length;
        int64_t offset = (runs_offset(&runs, position / runs.length) + within) * size;
        int rows = (int)min64((runs.length - within) / row, SCATTERED_ROWS);
        for (int i = 0; i < rows; i++, position += row)
            place[i] = (struct iovec){strided_in_place(to, position, row), (size_t)(row * size)};
        int64_t got = read_scattered_at(flat->extent.fd, place, rows, flat->extent.offset + offset);
        if (!check_read(flat, got, rows * row * size, error))
            return false;
    }
    return true;
}

static bool flat_read(Source *source, Box *box, void *data, Error *error)
{
    FlatSource *flat = (FlatSource *)source;
    if (!source->sequential)
        return flat_read_every(source, box, NULL, data, error);
    /* Tiles go on past the end of a stream of unknown length. */
    if (shape_elements(&source->shape) != LENGTH_UNKNOWN &&
        !box_continues(box, &source->shape, flat->streamed / dtype_size(source->dtype)))
        return fail(error, ERROR_INTERNAL,
                    "%s: was wanted out of order; save it as a plain file, and please report this",
                    source->label);
    return read_stream(flat, box, data, error);
}

static bool flat_finish(Source *source, Error *error)
{
    FlatSource *flat = (FlatSource *)source;
    /* A slice may have left the end unread. */
    int64_t bytes = shape_elements(&source->shape) * dtype_size(source->dtype);
    if (source->sequential && flat->streamed < bytes && !skip_to(flat, bytes, error))
        return false;
    if (source->sequential && flat->surplus == SURPLUS_REFUSED) {
        int64_t more = input_skip(flat->input, 1, error);
        if (more != 0)
            return more > 0 && fail_size(source, flat->streamed + more, error);
    }
    return input_finish(flat->input, error);
}

static bool flat_spool(Source *source, Error *error)
{
    FlatSource *flat = (FlatSource *)source;
    flat->spool_fd = scratch_file_open();
    int64_t elements = shape_elements(&source->shape);
    int64_t limit = elements == LENGTH_UNKNOWN
                        ? INT64_MAX
                        : elements * dtype_size(source->dtype) + (flat->surplus == SURPLUS_REFUSED);
    char piece[1 << 18];
    int64_t total = 0;
    for (int64_t got = 1; got > 0; total += got) {
        got = flat->spool_fd < 0
                  ? 0
                  : input_read(flat->input, piece, min64(sizeof piece, limit - total), error);
        if (got < 0)
            return false;
        if (flat->spool_fd < 0 || !write_all(flat->spool_fd, piece, got))
            return fail(error, ERROR_IO,
                        "%s: this job cannot read it in order, and copying it to %s failed: %s; "
                        "set TMPDIR to a folder with room",
                        source->label, scratch_folder(), strerror(errno));
    }
    if (!settle_shape(flat, total, error))
        return false;
    flat->extent = (Extent){flat->spool_fd, 0, total};
    source->sequential = false;
    return true;
}

static void flat_cancel(Source *source)
{
    input_cancel(((FlatSource *)source)->input);
}

static void flat_close(Source *source)
{
    FlatSource *flat = (FlatSource *)source;
    if (flat->spool_fd >= 0)
        close(flat->spool_fd);
    input_close(flat->input);
    free(flat);
}

static bool locate_data(FlatSource *flat, int64_t skip, Error *error)
{
    Source *source = &flat->base;
    source->sequential = !input_extent(flat->input, &flat->extent);
    int64_t present =
        source->sequential ? input_skip(flat->input, skip, error) : flat->extent.length;
    if (present < 0)
        return false;
    if (present < skip)
        return fail(error, ERROR_DATA, "%s: has %" PRId64 " bytes, but its data starts at %" PRId64,
                    source->label, present, skip);
    flat->extent.offset += skip;
    if (!source->sequential)
        return settle_shape(flat, present - skip, error);
    /* With an extent of 0 beside it, no number of bytes could settle an unknown one. */
    for (int axis = 0; axis < source->shape.rank; axis++)
        if (source->shape.dim[axis] == LENGTH_UNKNOWN && shape_elements(&source->shape) == 0)
            return fail_size(source, 0, error);
    return true;
}

Source *flat_source_open(const Source *layout, Input *input, int64_t skip, Surplus surplus,
                         Error *error)
{
    static const SourceOps OPS = {flat_read,
                                  flat_read_every,
                                  flat_spool,
                                  flat_finish,
                                  flat_cancel,
                                  .close = flat_close,
                                  .read_scattered = flat_read_scattered};
    FlatSource *flat = allocate(sizeof *flat, error);
    if (!flat)
        return NULL;
    *flat = (FlatSource){*layout, OPS, input, surplus, .spool_fd = -1};
    flat->base.ops = &flat->ops;
    if (!locate_data(flat, skip, error)) {
        free(flat);
        return NULL;
    }
    /* A section has no descriptor to read from. */
    if (flat->extent.fd < 0)
        flat->ops.read_scattered = NULL;
    return &flat->base;
}

Source *flat_source_take(const Source *layout, Input *input, int64_t skip, Error *error)
{
    Source *source = input ? flat_source_open(layout, input, skip, SURPLUS_IGNORED, error) : NULL;
    if (!source)
        input_close(input);
    return source;
}
