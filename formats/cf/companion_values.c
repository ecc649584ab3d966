/* Reads, copies and compares the values of companions, a block of rows at a time. */
#include "core/element.h"
#include "core/sizes.h"
#include "core/strided.h"
#include "formats/cf/characters.h"
#include "formats/cf/companion_files.h"
#include "formats/cf/coordinate_packing.h"
#include "formats/cf/coordinate_traits.h"
#include "formats/cf/inherited_attributes.h"
#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"
#include "formats/metadata/coordinate_scan.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

Piece next_piece(const Dimension *dimension, Stretch *rest)
{
    Piece piece = {.stretch = dimension ? wrap_first_run(&dimension->wrap, *rest) : *rest};
    if (dimension && dimension->joined)
        piece.file = metadata_locate(dimension->owner, &piece.stretch);
    rest->first += piece.stretch.count * rest->step;
    rest->count -= piece.stretch.count;
    return piece;
}

/* A box of one file's variable, and where it belongs. The arrays go by the variable's axes. */
typedef struct {
    const Companion *companion;
    int file;
    Stretch stretch[MOST_COMPANION_AXES];
    int64_t stride[MOST_COMPANION_AXES]; /* in `values` */
    int64_t offset;
    Text *values;
} Portion;

static bool add_strings(const Portion *part, Variable *variable, Error *error)
{
    Stretch all = variable->shape.rank > 0 ? part->stretch[0] : (Stretch){0, 1, 1};
    for (int64_t done = 0; done < all.count;) {
        Stretch some = {all.first + done * all.step, all.step, all.count - done};
        Text strings = {0};
        bool read = variable_read_stretch(variable, &some, &strings, error);
        text_add_bytes(part->values, text_string(&strings), strings.length);
        text_free(&strings);
        if (!read)
            return false;
        done += some.count;
    }
    return !part->values->failed || fail_no_memory(error);
}

static bool add_words(const Portion *part, Variable *variable, Error *error)
{
    Stretch rows = variable->shape.rank > 1 ? part->stretch[0] : (Stretch){0, 1, 1};
    for (int64_t i = 0; i < rows.count; i++)
        if (!characters_read(variable, rows.first + i * rows.step, part->values, error))
            return false;
    return true;
}

/* In place, from the last on. Missing values stay as they are. */
static void make_doubles(char *elements, int64_t count, Variable *variable,
                         const Conversion *conversion)
{
    DType dtype = variable->dtype;
    Number fill = {.real = (double)NAN};
    cf_read_fill_value(variable, dtype, &fill);
    DType signed_as = cf_read_unpacking(variable).dtype;
    for (int64_t i = count - 1; i >= 0; i--) {
        const char *element = elements + i * dtype_size(dtype);
        long double value = element_value(element, dtype);
        /* Whatever its units, since the bounds of times may have none. */
        if (dtype == DTYPE_INT64 && value == NOT_A_TIME && value != fill.real)
            value = (long double)NAN;
        double converted =
            (double)(value == fill.real || !isfinite(value)
                         ? value
                         : units_convert(conversion, element_value(element, signed_as)));
        memcpy(elements + i * (int64_t)sizeof converted, &converted, sizeof converted);
    }
}

static bool place_numbers(const Portion *part, Variable *variable, const Conversion *conversion,
                          Error *error)
{
    DType dtype = part->companion->dtype;
    int size = dtype_size(dtype);
    Selection rising = {.box.size.rank = variable->shape.rank};
    int64_t stride[MAX_RANK] = {0};
    int64_t offset = part->offset;
    for (int axis = 0; axis < variable->shape.rank; axis++) {
        Stretch own = part->stretch[axis];
        int64_t turned = own.step < 0 ? own.count - 1 : 0;
        rising.box.start[axis] = own.first + turned * own.step;
        rising.box.size.dim[axis] = own.count;
        rising.step[axis] = llabs(own.step);
        offset += turned * part->stride[axis];
        stride[axis] = own.step < 0 ? -part->stride[axis] : part->stride[axis];
    }
    const Shape *shape = &rising.box.size;
    char *elements = allocate((size_t)(shape_elements(shape) * size), error);
    bool read = elements && variable_read(variable, &rising, elements, error);
    if (read && (variable->dtype != dtype || !units_convert_nothing(conversion)))
        make_doubles(elements, shape_elements(shape), variable, conversion);
    int64_t dense[MAX_RANK];
    shape_strides(shape, dense);
    if (read)
        strided_copy(&(Strided){part->values->data + offset * size, shape, stride, size},
                     &(Strided){elements, shape, dense, size});
    free(elements);
    return read;
}

static bool read_from(const Portion *part, Variable *variable, const Conversion *conversion,
                      Error *error)
{
    return part->companion->width > 0 ? add_words(part, variable, error)
           : variable->is_text        ? add_strings(part, variable, error)
                                      : place_numbers(part, variable, conversion, error);
}

static bool read_converted(const Portion *part, Error *error)
{
    const Companion *self = part->companion;
    Variable *data = variable_revisit(self->frame->input, part->file, error);
    if (!data)
        return false;
    Variable *variable = route_follow(self->route, data);
    Units units = route_units(self->route, data);
    Conversion conversion;
    units_compare(&units, &self->units, &conversion);
    bool is_as_before = variable && variable->shape.rank == self->variable->shape.rank &&
                        (self->dtype == DTYPE_FLOAT64 ? variable_is_real(variable)
                                                      : variable->dtype == self->dtype &&
                                                            units_convert_nothing(&conversion));
    bool read = is_as_before ? variable_footprint(variable, &(Footprint){0}, error) &&
                                   read_from(part, variable, &conversion, error)
                             : fail(error, ERROR_DATA,
                                    "%s: cannot " READING_COMPANIONS ": they have changed",
                                    data->dataset->label);
    variable_close(variable);
    return variable_leave(data, read, READING_COMPANIONS, error);
}

/* Cuts the part into pieces along this axis and the later ones, and reads those. */
static bool read_pieces(Portion part, int axis, Error *error)
{
    const Companion *self = part.companion;
    if (axis == self->variable->shape.rank && (part.file >= 0 || self->is_rebased)) {
        part.file = self->is_rebased ? self->file : part.file;
        return read_converted(&part, error);
    }
    if (axis == self->variable->shape.rank) {
        const Dataset *dataset = self->variable->dataset;
        dataset_enter(dataset->format, dataset->label);
        bool read = read_from(&part, self->variable, &(Conversion){.factor = 1}, error);
        return dataset_leave(dataset->format, read, READING_COMPANIONS, error);
    }
    const Dimension *along = self->along[axis];
    for (Stretch rest = part.stretch[axis]; rest.count > 0;) {
        Piece piece = next_piece(along, &rest);
        part.file = along && along->joined ? piece.file : part.file;
        part.stretch[axis] = piece.stretch;
        if (!read_pieces(part, axis + 1, error))
            return false;
        part.offset += piece.stretch.count * part.stride[axis];
    }
    return true;
}

/* Gives longitudes, or each one's bounds, the turns that a selection asks for. */
static bool turn(const Companion *self, Stretch taken, Text *values, Error *error)
{
    Dimension stored = *self->along[0];
    stored.taken = taken;
    stored.wrap.is_turned = false;
    long double *longitudes = coordinates_load(&stored, INT64_MAX, error);
    double *value = (double *)(void *)values->data;
    int64_t count = (int64_t)(values->length / sizeof *value);
    for (int64_t i = 0; longitudes && i < count; i++)
        value[i] += (double)wrap_shift(&self->along[0]->wrap, longitudes[i * taken.count / count]);
    bool turned = longitudes != NULL;
    free(longitudes);
    return turned;
}

bool companion_read(const Companion *self, int64_t first, int64_t count, Text *values, Error *error)
{
    Portion part = {self, -1, .values = values};
    const Shape *whole = &self->variable->shape;
    for (int axis = 0; axis < whole->rank; axis++)
        part.stretch[axis] =
            self->along[axis] ? self->along[axis]->taken : (Stretch){0, 1, whole->dim[axis]};
    Shape shape = self->shape;
    if (shape.rank > 0) {
        Stretch *rows = &part.stretch[self->stored[0]];
        *rows = (Stretch){rows->first + first * rows->step, rows->step, count};
        shape.dim[0] = count;
    }
    int64_t stride[MAX_RANK];
    shape_strides(&shape, stride);
    for (int axis = 0; axis < shape.rank; axis++)
        part.stride[self->stored[axis]] = stride[axis];
    size_t bytes =
        self->dtype == DTYPE_NONE ? 0 : (size_t)(shape_elements(&shape) * dtype_size(self->dtype));
    text_clear(values);
    if (!text_reserve(values, bytes))
        return fail_no_memory(error);
    text_advance(values, bytes);
    return read_pieces(part, 0, error) &&
           (!self->is_turned || turn(self, part.stretch[0], values, error));
}

bool companion_copy(const Companion *self, Variable *to, Error *error)
{
    const DatasetFormat *format = to->dataset->format;
    int64_t rows = shape_elements(&self->shape) > 0 ? companion_rows(self) : 0;
    Text values = {0};
    bool done = true;
    for (int64_t first = 0; done && first < rows; first += self->block_rows) {
        int64_t count = min64(self->block_rows, rows - first);
        done = companion_read(self, first, count, &values, error) &&
               (to->shape.rank > self->shape.rank
                    ? characters_write(to, first, count, values.data, error)
                : to->is_text ? format->write_strings(to, first, count, values.data, error)
                              : format->write_numbers(to, first, count, values.data, error));
    }
    text_free(&values);
    return done;
}

/* How the numbers of two companions are to be compared. */
typedef struct {
    DType dtype[2];
    Unpacking unpacking[2];
    Conversion conversion; /* from the second's units to the first's */
    bool is_lenient, wraps;
} Likening;

static bool numbers_agree(const Likening *rule, const Text *values)
{
    int size[] = {dtype_size(rule->dtype[0]), dtype_size(rule->dtype[1])};
    for (int64_t i = 0; i < (int64_t)values[0].length / size[0]; i++) {
        long double own[2];
        for (int side = 0; side < 2; side++)
            own[side] = unpacked_value(&rule->unpacking[side], values[side].data + i * size[side],
                                       rule->dtype[side]);
        if (own[0] == own[1] && units_convert_nothing(&rule->conversion))
            continue;
        long double gap = own[0] - units_convert(&rule->conversion, own[1]);
        long double largest = fmaxl(fabsl(own[0]), rule->wraps ? FULL_TURN : 0);
        if (!(isnan(own[0]) && isnan(own[1])) &&
            !(fabsl(rule->wraps ? remainderl(gap, FULL_TURN) : gap) <=
              (rule->is_lenient ? largest * (long double)FLT_EPSILON : 0)))
            return false;
    }
    return true;
}

bool companions_compare(const Companion *a, const Companion *b, bool exactly, bool *agree,
                        Error *error)
{
    Likening rule = {{a->dtype, b->dtype},
                     {cf_read_unpacking(a->variable), cf_read_unpacking(b->variable)},
                     .wraps = !exactly && units_are_longitudes(&a->units)};
    UnitsRelation relation = units_compare(&b->units, &a->units, &rule.conversion);
    /* Two cells of one variable are never the same place, however near they lie. */
    bool is_stored_alike =
        a->dtype == b->dtype && relation == UNITS_SAME && cf_same_packing(a->variable, b->variable);
    rule.is_lenient = !exactly && !units_are_dates(&a->units) &&
                      !(is_stored_alike && a->frame && b->frame &&
                        strcmp(a->variable->dataset->path, b->variable->dataset->path) == 0);
    *agree = shape_equal(&a->shape, &b->shape) &&
             (a->dtype == DTYPE_NONE) == (b->dtype == DTYPE_NONE) &&
             relation <= (exactly ? UNITS_SAME : UNITS_CONVERTIBLE);
    int64_t rows = shape_elements(&a->shape) > 0 ? companion_rows(a) : 0;
    Text values[2] = {0};
    bool read = true;
    for (int64_t first = 0; read && *agree && first < rows; first += a->block_rows) {
        int64_t count = min64(a->block_rows, rows - first);
        read = companion_read(a, first, count, &values[0], error) &&
               companion_read(b, first, count, &values[1], error);
        if (read && !(is_stored_alike && values[0].length == values[1].length &&
                      memcmp(values[0].data, values[1].data, values[0].length) == 0))
            *agree = a->dtype != DTYPE_NONE && numbers_agree(&rule, values);
    }
    text_free(&values[0]);
    text_free(&values[1]);
    return read;
}
