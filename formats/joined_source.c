#include "formats/joined_source.h"

#include "core/io.h"
#include "core/sizes.h"
#include "core/strided.h"
#include "formats/axes.h"
#include "formats/pattern.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Members that stay open while no thread reads them, for the chunks that they have decoded. */
enum { MOST_IDLE = 4 };

typedef struct {
    int64_t end; /* of its rows, in the joined array */
    struct stat seen;
    Source *source; /* NULL while it is closed */
    int readers;
    Selection wanted; /* its part of a slice */
} Member;

typedef struct {
    Source base;
    MemberOpener *open_member;
    StringList paths;
    int axis; /* the stored one along which they are joined */

    pthread_mutex_t lock; /* guards the rest, but for the members' `end` and `seen` */
    ArrayName name;
    int idles;
    Member *idle[MOST_IDLE + 1]; /* the oldest first */
    Member member[];
} JoinedSource;

static bool check_unchanged(const JoinedSource *self, int number, Error *error)
{
    const struct stat *seen = &self->member[number].seen;
    struct stat now;
    const char *path = self->paths.items[number];
    bool exists = stat(path, &now) == 0;
    if (!exists && is_io_failure(errno))
        return fail(error, ERROR_IO, "%s: %s", path, strerror(errno));
    return (exists && same_contents(&now, seen)) ||
           fail(error, ERROR_DATA, "%s: changed while it was read; run again when it is complete",
                path);
}

static Source *open_file(JoinedSource *self, int number, Error *error)
{
    self->name.label = self->paths.items[number];
    snprintf(self->name.path, sizeof self->name.path, "%s", self->name.label);
    return self->open_member(&self->name, error);
}

/* So that a member drops each chunk once the slice has taken its share. */
static void pass_wanted_on(const JoinedSource *self, int number, Member *member)
{
    if (!self->base.wanted)
        return;
    member->wanted = *self->base.wanted;
    Box *box = &member->wanted.box;
    int axis = self->axis;
    int64_t before_end =
        divide_up(max64(member->end - box->start[axis], 0), member->wanted.step[axis]);
    box->size.dim[axis] = min64(box->size.dim[axis], before_end);
    box->start[axis] -= number ? member[-1].end : 0;
    source_decoder(member->source)->wanted = &member->wanted;
}

/* Opens the member if it is closed; NULL if that fails. */
static Source *hold(JoinedSource *self, int number, Error *error)
{
    Member *member = &self->member[number];
    pthread_mutex_lock(&self->lock);
    int kept = 0;
    for (int i = 0; i < self->idles; i++)
        if (self->idle[i] != member)
            self->idle[kept++] = self->idle[i];
    self->idles = kept;
    if (!member->source && (member->source = open_file(self, number, error))) {
        source_allow_cache(member->source, self->base.cache_bytes / MOST_IDLE);
        pass_wanted_on(self, number, member);
        /* A gzipped file can be read in any order only once it is copied. */
        bool is_stream = member->source->sequential;
        if (!check_unchanged(self, number, error) ||
            (is_stream &&
             !(source_spool(member->source, error) && source_finish(member->source, error)))) {
            source_close(member->source);
            member->source = NULL;
        }
    }
    Source *source = member->source;
    member->readers += source != NULL;
    pthread_mutex_unlock(&self->lock);
    return source;
}

static void release(JoinedSource *self, Member *member)
{
    pthread_mutex_lock(&self->lock);
    self->base.chunks_decoded += source_count_decoded(member->source);
    if (--member->readers == 0)
        self->idle[self->idles++] = member;
    if (self->idles > MOST_IDLE) {
        source_close(self->idle[0]->source);
        self->idle[0]->source = NULL;
        self->idles--;
        for (int i = 0; i < self->idles; i++)
            self->idle[i] = self->idle[i + 1];
    }
    pthread_mutex_unlock(&self->lock);
}

static int member_with_row(const JoinedSource *self, int64_t row)
{
    int low = 0;
    for (int high = self->paths.count - 1; low < high;) {
        int middle = low + (high - low) / 2;
        if (self->member[middle].end > row)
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
        Member *member = &self->member[number];
        part.start[axis] = row - (number ? member[-1].end : 0);
        part.size.dim[axis] =
            min64(divide_up(member->end - row, row_step), box->size.dim[axis] - done);
        int size = dtype_size(source->dtype);
        Strided whole = {(char *)data + done * stride[axis] * size, &part.size, stride, size};
        Source *own = hold(self, number, error);
        bool read = own && read_part(self, own, &part, step, &whole, error);
        if (own)
            release(self, member);
        if (!read)
            return false;
    }
    return true;
}

static bool joined_read(Source *source, Box *box, void *data, Error *error)
{
    return joined_read_every(source, box, NULL, data, error);
}

static bool joined_finish(Source *source, Error *error)
{
    const JoinedSource *self = (const JoinedSource *)source;
    for (int i = 0; i < self->paths.count; i++)
        if (!check_unchanged(self, i, error))
            return false;
    return true;
}

static void joined_close(Source *source)
{
    JoinedSource *self = (JoinedSource *)source;
    for (int i = 0; i < self->paths.count; i++)
        source_close(self->member[i].source);
    string_list_free(&self->paths);
    pthread_mutex_destroy(&self->lock);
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
    first.dim[0] = self->member[0].end;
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
    Member *member = &self->member[number];
    const char *path = self->paths.items[number];
    if (stat(path, &member->seen) != 0)
        return fail(error, is_io_failure(errno) ? ERROR_IO : ERROR_NOT_FOUND, "%s: %s", path,
                    strerror(errno));
    if (!S_ISREG(member->seen.st_mode))
        return fail(error, ERROR_DATA, "%s: matches %s, which is not a regular file", joined->label,
                    path);
    Source *source = open_file(self, number, error);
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
        member->end = (number ? member[-1].end : 0) + source_shape(source).dim[0];
        joined->shape.dim[self->axis] = member->end;
        joined->decoding_bytes = max64(joined->decoding_bytes, source->decoding_bytes);
        joined->standing_bytes =
            max64(joined->standing_bytes,
                  source->standing_bytes * min64(self->paths.count, MOST_IDLE + 1));
    }
    source_close(source);
    return fits && shape_check(&joined->shape, joined->label, error);
}

Source *joined_source_open(const ArrayName *name, const char *excluded, MemberOpener *open_member,
                           Error *error)
{
    static const SourceOps OPS = {joined_read, joined_read_every, .finish = joined_finish,
                                  .close = joined_close};
    StringList paths = {0};
    bool listed = pattern_list(name->path, excluded, &paths, error);
    listed = listed && (paths.count > 0 ||
                        fail(error, ERROR_NOT_FOUND, "%s: matches only the output", name->label));
    JoinedSource *self =
        listed ? allocate(sizeof *self + (size_t)paths.count * sizeof(Member), error) : NULL;
    if (!self) {
        string_list_free(&paths);
        return NULL;
    }
    self->base = (Source){.ops = &OPS, .label = name->label};
    self->open_member = open_member;
    self->paths = paths;
    self->name = *name;
    self->name.slice.items = 0;
    pthread_mutex_init(&self->lock, NULL);
    for (int i = 0; i < paths.count; i++) {
        if (!add_member(self, i, error)) {
            source_close(&self->base);
            return NULL;
        }
    }
    return &self->base;
}
