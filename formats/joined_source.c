#include "formats/joined_source.h"

#include "core/sizes.h"
#include "core/strided.h"
#include "formats/axes.h"
#include "formats/file_stamps.h"
#include "formats/pattern.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Source base;
    StringList paths;
    struct stat *seen;
    MemberPool *pool;
    int axis;      /* the stored one along which they are joined */
    int64_t end[]; /* of each member's rows, in the joined array */
} JoinedSource;

static int64_t first_row(const JoinedSource *self, int number)
{
    return number ? self->end[number - 1] : 0;
}

/* A member drops each chunk once a slice has taken its share. */
static Source *hold(const JoinedSource *self, int number, Error *error)
{
    if (!self->base.wanted)
        return member_pool_hold(self->pool, number, NULL, error);
    Selection wanted = *self->base.wanted;
    Box *box = &wanted.box;
    int axis = self->axis;
    int64_t before_end =
        divide_up(max64(self->end[number] - box->start[axis], 0), wanted.step[axis]);
    box->size.dim[axis] = min64(box->size.dim[axis], before_end);
    box->start[axis] -= first_row(self, number);
    return member_pool_hold(self->pool, number, &wanted, error);
}

static int member_with_row(const JoinedSource *self, int64_t row)
{
    int low = 0;
    for (int high = self->paths.count - 1; low < high;) {
        int middle = low + (high - low) / 2;
        if (self->end[middle] > row)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Reads `part` of a member into `whole`, whose first element is to be the part's first. */
static bool read_part(const JoinedSource *self, Source *source, const Box *part,
                      const int64_t *step, const Strided *whole, Error *error)
{
    if (self->axis == 0)
        return source->ops->read_every(source, part, step, whole->first, error);
    int64_t stride[MAX_RANK];
    shape_strides(&part->size, stride);
    char *dense = allocate((size_t)(shape_elements(&part->size) * whole->element_size), error);
    bool read = dense && source->ops->read_every(source, part, step, dense, error);
    if (read)
        strided_copy(whole, &(Strided){dense, &part->size, stride, whole->element_size});
    free(dense);
    return read;
}

static bool joined_read_every(Source *source, const Box *box, const int64_t *step, void *data,
                              Error *error)
{
    JoinedSource *self = (JoinedSource *)source;
    int axis = self->axis;
    int64_t row_step = step ? step[axis] : 1;
    int64_t stride[MAX_RANK];
    shape_strides(&box->size, stride);
    Box part = *box;
    for (int64_t done = 0; done < box->size.dim[axis]; done += part.size.dim[axis]) {
        int64_t row = box->start[axis] + done * row_step;
        int number = member_with_row(self, row);
        part.start[axis] = row - first_row(self, number);
        part.size.dim[axis] =
            min64(divide_up(self->end[number] - row, row_step), box->size.dim[axis] - done);
        int size = dtype_size(source->dtype);
        Strided whole = {(char *)data + done * stride[axis] * size, &part.size, stride, size};
        Source *own = hold(self, number, error);
        bool read = own && read_part(self, own, &part, step, &whole, error);
        if (own)
            member_pool_release(self->pool, number);
        if (!read)
            return false;
    }
    return true;
}

static bool joined_read(Source *source, Box *box, void *data, Error *error)
{
    return joined_read_every(source, box, NULL, data, error);
}

static int64_t joined_seam(const Source *source, int axis, int64_t position, int64_t reach)
{
    const JoinedSource *self = (const JoinedSource *)source;
    if (axis != self->axis)
        return chunk_seam(&source->storage.chunks, axis, position);
    int number = member_with_row(self, position);
    int64_t first = first_row(self, number);
    int64_t end = self->end[number];
    int64_t nearest = position - first < end - position ? first : end;
    if (llabs(nearest - position) <= reach)
        return nearest;
    return min64(first + chunk_seam(&source->storage.chunks, axis, position - first), end);
}

static bool joined_finish(Source *source, Error *error)
{
    const JoinedSource *self = (const JoinedSource *)source;
    return files_check_unchanged(&self->paths, self->seen, error);
}

static void joined_close(Source *source)
{
    JoinedSource *self = (JoinedSource *)source;
    member_pool_close(self->pool);
    string_list_free(&self->paths);
    free(self->seen);
    free(self);
}

static bool check_fit(const JoinedSource *self, const Source *source, Error *error)
{
    const Source *joined = &self->base;
    Shape first = source_shape(joined);
    Shape own = source_shape(source);
    if (own.rank == 0)
        return fail(error, ERROR_DATA, "%s: is a scalar, so it has no axis to be joined along",
                    source->label);
    first.dim[0] = self->end[0];
    Shape alike = first;
    alike.dim[0] = own.dim[0];
    if (source->dtype != joined->dtype || !shape_equal(&own, &alike))
        return fail(error, ERROR_DATA,
                    "%s: is %s of shape %s, which cannot be joined to the %s of shape %s in %s",
                    source->label, dtype_name(source->dtype), shape_text(&own).text,
                    dtype_name(joined->dtype), shape_text(&first).text, self->paths.items[0]);
    return (source->swapped == joined->swapped &&
            (source->reversed == joined->reversed || own.rank == 1)) ||
           fail(error, ERROR_DATA,
                "%s: has its bytes or axes in another order than %s; convert it first",
                source->label, self->paths.items[0]);
}

static bool check_units(const JoinedSource *self, const Source *source, Error *error)
{
    const Metadata *first = self->base.metadata;
    const Metadata *own = source->metadata;
    if (!first || !own || !own->decoded || !first->units.length || !own->units.length)
        return true;
    return strcmp(first->units.data, own->units.data) == 0 ||
           fail(error, ERROR_DATA,
                "%s: has units '%s' where earlier files have '%s'; make them alike, or add the "
                "item decode=no "
                "to join the stored values",
                source->label, own->units.data, first->units.data);
}

static bool check_dimensions(const JoinedSource *self, const Source *source, Error *error)
{
    Axes first;
    Axes own;
    axes_of_source(&first, &self->base);
    axes_of_source(&own, source);
    /* Along the first axis even single elements are strung together. */
    first.axis[0].extent = own.axis[0].extent = LENGTH_UNKNOWN;
    return first.rank != own.rank ||
           axes_check_order(&own, source->label, &first, self->paths.items[0], error);
}

static bool add_member(JoinedSource *self, int number, Error *error)
{
    Source *joined = &self->base;
    const char *path = self->paths.items[number];
    if (!file_look_at(path, &self->seen[number], error))
        return false;
    if (!S_ISREG(self->seen[number].st_mode))
        return fail(error, ERROR_DATA, "%s: matches %s, which is not a regular file", joined->label,
                    path);
    Source *source = member_pool_inspect(self->pool, number, error);
    bool fits = source && source_learn_length(source, error);
    if (fits && number == 0) {
        *joined = (Source){joined->ops,
                           joined->label,
                           source->dtype,
                           source->shape,
                           source->swapped,
                           source->reversed,
                           .metadata = source->metadata,
                           .storage = source->storage};
        source->metadata = NULL;
        self->axis = source->reversed ? (int)max64(source->shape.rank - 1, 0) : 0;
    }
    fits = fits && check_dimensions(self, source, error) && check_fit(self, source, error) &&
           check_units(self, source, error);
    if (fits && number > 0 && joined->metadata)
        fits = metadata_join(joined->metadata, source->metadata) || fail_no_memory(error);
    if (fits) {
        self->end[number] = first_row(self, number) + source_shape(source).dim[0];
        joined->shape.dim[self->axis] = self->end[number];
        joined->decoding_bytes = max64(joined->decoding_bytes, source->decoding_bytes);
        joined->standing_bytes =
            max64(joined->standing_bytes,
                  source->standing_bytes * min64(self->paths.count, USUAL_IDLE_MEMBERS + 1));
    }
    source_close(source);
    return fits && shape_check(&joined->shape, joined->label, error);
}

Source *joined_source_open(const ArrayName *name, StringList *matches, MemberOpener *open_member,
                           Error *error)
{
    static const SourceOps OPS = {joined_read, joined_read_every, .finish = joined_finish,
                                  .close = joined_close, .seam = joined_seam};
    StringList paths = matches ? *matches : (StringList){0};
    if (matches)
        *matches = (StringList){0};
    bool listed = matches || pattern_list(name->path, NULL, &paths, error);
    listed = listed && (paths.count > 0 ||
                        fail(error, ERROR_NOT_FOUND, "%s: matches only the output", name->label));
    JoinedSource *self =
        listed ? allocate(sizeof *self + (size_t)paths.count * sizeof(int64_t), error) : NULL;
    if (!self) {
        string_list_free(&paths);
        return NULL;
    }
    self->base = (Source){.ops = &OPS, .label = name->label};
    self->paths = paths;
    self->seen = allocate((size_t)paths.count * sizeof *self->seen, error);
    Members members = {&self->base, name,        &self->paths,
                       self->seen,  open_member, USUAL_IDLE_MEMBERS};
    bool done = self->seen && (self->pool = member_pool_open(&members, error));
    for (int i = 0; done && i < paths.count; i++)
        done = add_member(self, i, error);
    if (done)
        return &self->base;
    source_close(&self->base);
    return NULL;
}
