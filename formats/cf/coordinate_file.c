#include "formats/cf/coordinate_file.h"

#include "core/sizes.h"
#include "formats/cf/companion.h"
#include "formats/cf/coordinate_packing.h"
#include "formats/cf/coordinate_traits.h"
#include "formats/dataset/variable.h"

#include <stdlib.h>
#include <string.h>

#define READING "read its coordinates"

struct CoordinateFile {
    const char *path;
    Variable *variable; /* NULL if there is none */
    Unpacking unpacking;
    Text block;
};

Variable *cf_open_dates(Variable *data, int axis, const char *name)
{
    Variable *dates = variable_open_beside(data, name);
    if (cf_is_row_of_dates(dates) && cf_find_axis(data, dates, 0) == axis &&
        dates->shape.dim[0] == data->shape.dim[axis])
        return dates;
    variable_close(dates);
    return NULL;
}

VariableAxis cf_find_coordinates(Variable *data, const Dimension *dimension)
{
    VariableAxis found = {0};
    if (dimension->is_auxiliary)
        found.coordinates = cf_open_dates(data, dimension->stored_axis, dimension->name);
    else
        variable_axis(data, dimension->stored_axis, NULL, &found);
    return found;
}

static bool describe(CoordinateFile *self, CoordinateTraits *traits, Error *error)
{
    Variable *variable = self->variable;
    Footprint footprint;
    bool sound = variable_footprint(variable, &footprint, error);
    *traits = (CoordinateTraits){variable_can_be_coordinates(variable) ? variable->shape.dim[0] : 0,
                                 footprint.chunk_length, footprint.chunk_bytes, variable->is_text,
                                 .identity = footprint.identity};
    cf_read_meaning(variable, traits);
    self->unpacking = cf_read_unpacking(variable);
    bool scales = unpacking_scales(&self->unpacking);
    traits->dtype = scales ? DTYPE_FLOAT64 : self->unpacking.dtype;
    traits->is_single =
        variable->dtype == DTYPE_FLOAT32 || (scales && variable->dtype != DTYPE_FLOAT64);
    return sound;
}

CoordinateFile *coordinate_file_open(const Dimension *dimension, int file, CoordinateTraits *traits,
                                     Error *error)
{
    const Metadata *metadata = dimension->owner;
    *traits = (CoordinateTraits){0};
    CoordinateFile *self = allocate(sizeof *self, error);
    Variable *data = self ? variable_revisit(metadata, file, error) : NULL;
    if (!data) {
        free(self);
        return NULL;
    }
    VariableAxis axis = cf_find_coordinates(data, dimension);
    self->path = metadata->files.items[file];
    self->variable = axis.coordinates;
    bool opened =
        self->variable ? describe(self, traits, error)
        : dimension->is_auxiliary
            ? fail(error, ERROR_DATA, "%s: lacks the dates %s, which another file has", self->path,
                   dimension->name)
            : !axis.is_damaged ||
                  fail(error, ERROR_DATA, "%s: cannot " READING ": they are damaged", self->path);
    if (variable_leave(data, opened, READING, error))
        return self;
    coordinate_file_close(self);
    return NULL;
}

static void decode_block(const CoordinateFile *self, int64_t count, long double *values)
{
    const char *next = self->block.data;
    DType dtype = self->variable->dtype;
    for (int64_t i = 0; i < count; i++) {
        if (self->variable->is_text) {
            values[i] = coordinate_of_text(next);
            next += strlen(next) + 1;
        } else {
            values[i] = unpacked_value(&self->unpacking, next, dtype);
            next += dtype_size(dtype);
        }
    }
}

bool coordinate_file_read(CoordinateFile *file, Stretch stretch, long double *values, Error *error)
{
    if (!variable_can_be_coordinates(file->variable))
        return fail(error, ERROR_DATA, "%s: cannot " READING ": they are gone", file->path);
    const DatasetFormat *format = file->variable->dataset->format;
    dataset_enter(format, file->path);
    bool read = true;
    Stretch block = stretch;
    for (int64_t done = 0; read && done < stretch.count; done += block.count) {
        block.first = stretch.first + done * stretch.step;
        block.count = min64(2 * block.count, stretch.count - done);
        read = variable_read_stretch(file->variable, &block, &file->block, error);
        if (read)
            decode_block(file, block.count, values + done);
    }
    return dataset_leave(format, read, READING, error);
}

void coordinate_file_close(CoordinateFile *file)
{
    if (!file)
        return;
    variable_close(file->variable);
    text_free(&file->block);
    free(file);
}
