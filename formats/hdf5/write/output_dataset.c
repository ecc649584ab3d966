#include "formats/hdf5/write/output_dataset.h"

#include "core/sizes.h"
#include "formats/codecs/codec.h"
#include "formats/hdf5/library/shapes.h"

hid_t h5_creation_with(const Storage *storage, DType dtype)
{
    hid_t creation = h5_dataset_creation();
    if (storage->chunks.rank == 0) {
        H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
        return creation;
    }
    hsize_t chunks[H5S_MAX_RANK];
    h5_extents(&storage->chunks, chunks);
    H5Pset_chunk(creation, storage->chunks.rank, chunks);
    if (storage->shuffle)
        H5Pset_shuffle(creation);
    if (storage->gzip)
        H5Pset_deflate(creation, (unsigned)storage->level);
    if (storage->zstd)
        H5Pset_filter(creation, CODEC_ZSTD, H5Z_FLAG_MANDATORY, 1,
                      &(unsigned){(unsigned)storage->level});
    if (storage->bitshuffle) {
        unsigned parameter[BITSHUFFLE_PARAMETERS];
        bitshuffle_parameters(dtype_size(dtype), parameter);
        H5Pset_filter(creation, CODEC_BITSHUFFLE, H5Z_FLAG_MANDATORY, BITSHUFFLE_PARAMETERS,
                      parameter);
    }
    if (storage->fletcher32)
        H5Pset_fletcher32(creation);
    return creation;
}

void h5_set_fill(hid_t creation, DType dtype, const Number *fill)
{
    Number value = fill ? *fill : (Number){0};
    /* netCDF4-python would mask 255 or -127 in bytes that are filled, but in no others. */
    if (!fill && (dtype_size(dtype) == 1 || !netcdf_default_fill(dtype, &value)))
        return;
    /* In the dataset's own type, since HDF5 would round otherwise than the attribute was. */
    uint64_t bits = number_bits(value);
    if (dtype == DTYPE_FLOAT32)
        H5Pset_fill_value(creation, H5T_NATIVE_FLOAT, &(float){(float)value.real});
    else if (value.is_float)
        H5Pset_fill_value(creation, H5T_NATIVE_DOUBLE, &value.real);
    else
        H5Pset_fill_value(creation, value.negative ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64, &bits);
}

bool h5_create_dataset(H5Output *output, const NewDataset *wanted, Error *error)
{
    hsize_t extents[H5S_MAX_RANK];
    hsize_t limits[H5S_MAX_RANK];
    Shape chunks = h5_chunks(wanted->creation);
    h5_extents(&wanted->shape, extents);
    h5_extents(&wanted->shape, limits);
    for (int axis = 0; axis < chunks.rank; axis++)
        limits[axis] = wanted->growing >> axis & 1
                           ? H5S_UNLIMITED
                           : (hsize_t)max64(wanted->shape.dim[axis], chunks.dim[axis]);
    hid_t space = H5Screate_simple(wanted->shape.rank, extents, limits);
    hid_t access = h5_dataset_access(H5_CHUNK_CACHE_BYTES + wanted->cache_bytes);
    output->dataset = H5Dcreate2(output->file, output->path, wanted->type, space, H5P_DEFAULT,
                                 wanted->creation, access);
    bool created = output->dataset >= 0 ||
                   h5_fail(error, ERROR_CANNOT_CREATE, output->staged->label, "create the dataset");
    h5_release(access);
    h5_release(space);
    return created;
}

uint32_t unlimited_axes(const Axes *axes)
{
    uint32_t unlimited = 0;
    for (int i = 0; i < axes->rank; i++)
        if (axis_name(&axes->axis[i]) && axes->axis[i].dimension[0]->unlimited)
            unlimited |= 1U << i;
    return unlimited;
}
