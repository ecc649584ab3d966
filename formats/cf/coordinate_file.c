/* Reads the coordinates in one file, for comparing them. */
#include "core/sizes.h"
#include "formats/cf/coordinate_traits.h"
#include "formats/hdf5/hdf5.h"
#include "formats/hdf5/library/files.h"
#include "formats/hdf5/library/object_key.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/library/types.h"
#include "formats/hdf5/scales/scale_blocks.h"
#include "formats/hdf5/scales/scales.h"

#include <stdlib.h>
#include <string.h>

struct CoordinateFile {
    const char *path;
    hid_t scale;
    bool is_text;
    Conversion unpacking;
    Survey survey;
};

static bool describe(CoordinateFile *self, CoordinateTraits *traits, Error *error)
{
    hid_t scale = self->scale;
    StringList files = {0};
    bool sound = h5_check_storage(scale, self->path, &files, &self->survey, error);
    string_list_free(&files);
    hid_t type = H5Dget_type(scale);
    self->is_text = traits->is_text = H5Tget_class(type) == H5T_STRING;
    h5_release(type);
    traits->length = h5_coordinates_length(scale);
    traits->chunk_bytes = self->survey.largest_chunk;
    traits->chunk_length = traits->chunk_bytes / max64((int64_t)h5_stored_element_size(scale), 1);
    ObjectKey key = h5_object_key(scale);
    digest_add(&traits->identity, &key, sizeof key);
    h5_read_meaning(scale, traits);
    self->unpacking = h5_read_unpacking(scale);
    return sound;
}

CoordinateFile *hdf5_open_coordinates(const Metadata *metadata, int file, int stored_axis,
                                      CoordinateTraits *traits, Error *error)
{
    *traits = (CoordinateTraits){0};
    CoordinateFile *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    self->path = metadata->files.items[file];
    h5_lock(self->path);
    h5_register_codecs();
    hid_t dataset = h5_reopen(metadata, file, error);
    self->scale = dataset < 0 ? dataset : h5_open_scale(dataset, stored_axis);
    bool opened = self->scale >= 0
                      ? describe(self, traits, error)
                      : dataset >= 0 &&
                            (!h5_scale_is_damaged(dataset, stored_axis) ||
                             fail(error, ERROR_DATA,
                                  "%s: cannot read its coordinates: they are damaged", self->path));
    h5_release(dataset);
    if (h5_finish(opened, "read its coordinates", error))
        return self;
    hdf5_close_coordinates(self);
    return NULL;
}

static long double hash_of(const char *string, size_t most)
{
    Digest digest = {0};
    digest_add(&digest, string, string ? strnlen(string, most) : 0);
    return (long double)(digest.low ^ digest.high);
}

static bool read_hashes(const CoordinateFile *self, Stretch stretch, long double *values)
{
    hid_t type = H5Dget_type(self->scale);
    size_t size = H5Tget_size(type);
    bool is_variable = H5Tis_variable_str(type) > 0;
    int64_t most = clamp64(SCALE_BLOCK_BYTES / max64((int64_t)size, 1), 1, stretch.count);
    char *strings = note_allocation(calloc((size_t)most, size));
    bool read = strings != NULL;
    Stretch block = stretch;
    for (int64_t done = 0; read && done < stretch.count; done += block.count) {
        block.first = stretch.first + done * stretch.step;
        block.count = min64(min64(most, 2 * block.count), stretch.count - done);
        read = h5_read_stretch(self->scale, &block, type, strings);
        for (int64_t i = 0; read && i < block.count; i++)
            values[done + i] = is_variable ? hash_of(((char **)strings)[i], SIZE_MAX / 2)
                                           : hash_of(strings + (size_t)i * size, size);
        h5_free_strings(type, strings, block.count);
    }
    free(strings);
    h5_release(type);
    return read;
}

static bool read_numbers(const CoordinateFile *self, Stretch stretch, long double *values)
{
    if (!h5_read_stretch(self->scale, &stretch, H5T_NATIVE_LDOUBLE, values))
        return false;
    for (int64_t i = 0; i < stretch.count; i++)
        values[i] = values[i] * self->unpacking.factor + self->unpacking.offset;
    return true;
}

bool hdf5_read_coordinates(CoordinateFile *file, Stretch stretch, long double *values, Error *error)
{
    h5_lock(file->path);
    bool read = h5_audit_stretch(file->scale, stretch, &file->survey, file->path, error) &&
                ((file->is_text ? read_hashes : read_numbers)(file, stretch, values) ||
                 h5_fail(error, ERROR_DATA, file->path, "read its coordinates"));
    return h5_finish(read, "read its coordinates", error);
}

void hdf5_close_coordinates(CoordinateFile *file)
{
    if (!file)
        return;
    h5_lock(file->path);
    survey_free(&file->survey);
    h5_release(file->scale);
    h5_unlock();
    free(file);
}
