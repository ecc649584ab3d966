#include "formats/cf/named_auxiliary.h"

#include "core/element.h"
#include "core/sizes.h"
#include "formats/cf/coordinate_packing.h"
#include "formats/cf/coordinate_traits.h"
#include "formats/cf/frames.h"
#include "formats/cf/inherited_attributes.h"
#include "formats/cf/references.h"
#include "formats/dataset/variable_attributes.h"

#include <math.h>
#include <string.h>

static bool is_coordinate(const Companion *companion, const char *name)
{
    Text names = {0};
    cf_add_coordinate_names(companion->data, &names);
    bool found = companion->variable->is_coordinates;
    for (char *rest = names.data, *word; (word = strsep(&rest, " "));)
        found |= strcmp(word, name) == 0;
    text_free(&names);
    for (int axis = 0; axis < companion->shape.rank; axis++)
        found &= companion->place[axis] != NO_PLACE;
    return found && companion->dtype != DTYPE_NONE;
}

static bool read_values(const Companion *companion, NamedAuxiliary *found, Error *error)
{
    DType dtype = companion->dtype;
    Unpacking unpacking = cf_read_unpacking(companion->variable);
    Number fill = {.real = (double)NAN};
    cf_read_fill_value(companion->variable, companion->variable->dtype, &fill);
    Number missing = fill;
    DType written_as;
    if (variable_numbers(companion->variable, "missing_value", &missing, 1, &written_as) != 1 ||
        !packing_cast_mark(&missing, written_as, companion->variable->dtype))
        missing = fill;
    found->is_degrees = units_are_degrees(&companion->units);
    found->dtype = dtype == DTYPE_FLOAT32 && !unpacking_scales(&unpacking) ? dtype : DTYPE_FLOAT64;
    for (int axis = 0; axis < companion->shape.rank; axis++)
        found->along |= 1U << companion->place[axis];
    int64_t count = shape_elements(&companion->shape);
    double *next = found->values = found->make_room(found->context, count);
    int64_t rows = count > 0 ? companion_rows(companion) : 0;
    Text block = {0};
    bool read = next != NULL;
    for (int64_t first = 0; read && first < rows; first += companion->block_rows) {
        read = companion_read(companion, first, min64(companion->block_rows, rows - first), &block,
                              error);
        for (size_t i = 0; read && i < block.length; i += (size_t)dtype_size(dtype)) {
            long double value = element_value(block.data + i, dtype);
            *next++ = value == fill.real || value == missing.real
                          ? (double)NAN
                          : (double)unpacked_value(&unpacking, block.data + i, dtype);
        }
    }
    text_free(&block);
    return read;
}

static bool read_from(const Metadata *input, const Result *result, const KeptCoordinates *kept,
                      const char *name, NamedAuxiliary *found, Error *error)
{
    Frame frame;
    frame_of_input(&frame, input, result, kept, INT64_MAX);
    for (int axis = 0; axis < MAX_RANK; axis++) {
        const Dimension *own = metadata_stored_dimension(input, axis);
        if (own && dimension_is_dropped(own)) {
            frame.along[axis] = own;
            frame.place[axis] = NO_PLACE;
        }
    }
    const DatasetFormat *format = input->formats[metadata_first_file(input)];
    dataset_enter(format, input->label);
    Route route = {.name = name};
    Companion companion;
    bool read = companion_open(&companion, &frame, &route, NULL, error) &&
                (companion.fit != COMPANION_FITS || !is_coordinate(&companion, name) ||
                 read_values(&companion, found, error));
    companion_close(&companion);
    return dataset_leave(format, read, "read its coordinates", error);
}

bool cf_read_auxiliary(const Axes *axes, const char *name, NamedAuxiliary *found, Error *error)
{
    Result result = {.axes = *axes};
    KeptCoordinates kept[MAX_RANK];
    bool read = coordinates_choose(axes, kept, error);
    for (const Axis *axis = axes->axis; axis < axes->axis + axes->rank; axis++) {
        for (int i = 0; read && !found->values && i <= axis->dimensions; i++) {
            const Dimension *own = i < axis->dimensions ? axis->dimension[i] : axis->unnamed;
            if (own && own->owner->files.count > 0 && !own->owner->in_memory)
                read = read_from(own->owner, &result, kept, name, found, error);
        }
    }
    return read;
}
