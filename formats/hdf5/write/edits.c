#include "formats/hdf5/write/edits.h"

#include "formats/codecs/crc32.h"
#include "formats/files/job_record.h"
#include "formats/hdf5/library/attributes.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/library/types.h"
#include "formats/hdf5/read/checksum.h"
#include "formats/hdf5/scales/scales.h"
#include "formats/hdf5/write/attribute_writer.h"

/* In the place of a job, since each dataset names its own. */
static const char UNEDITED[] = "unedited";

void h5_vouch_for(const H5Output *first)
{
    if (first->is_new ? first->name->options->update
                      : job_record_check(first->name->path, UNEDITED) == RECORD_CURRENT)
        first->staged->job = UNEDITED;
}

/* Of the stored numbers, and of the attributes that say what values they stand for. */
static bool sum_values(uint32_t *sum, hid_t dataset)
{
    static const char *const DECODING[] = {"scale_factor",  "add_offset", "_FillValue",
                                           "missing_value", "_Unsigned",  NULL};
    Text text = {0};
    for (const char *const *name = DECODING; *name; name++) {
        h5_attribute_json(dataset, *name, &text);
        text_add(&text, ";");
    }
    *sum = crc32_extend(0, text_string(&text), (int64_t)text.length);
    bool summed = !text.failed && h5_checksum_stored(sum, dataset);
    text_free(&text);
    return summed;
}

static bool holds_numbers(hid_t scale)
{
    hid_t type = H5Dget_type(scale);
    DType dtype = h5_dtype(type);
    h5_release(type);
    return dtype != DTYPE_NONE && !h5_is_bare_dimension(scale);
}

/* Leaves `sum` as it is for coordinates that are a result, since their own job answers for them. */
static bool sum_coordinates(double *sum, hid_t dataset, int axis)
{
    hid_t scale = h5_open_scale(dataset, axis);
    uint32_t own = 0;
    bool summed = true;
    if (scale < 0 || H5Aexists(scale, JOB_ATTRIBUTE) <= 0) {
        Shape shape = scale >= 0 ? h5_dataset_shape(scale) : (Shape){0};
        summed =
            shape.rank != 1 || !holds_numbers(scale) || h5_checksum_elements(&own, scale, &shape);
        *sum = (double)own;
    }
    h5_release(scale);
    return summed;
}

bool h5_store_checksum(H5Output *output, Error *error)
{
    if ((output->file = h5_open_staged(output->staged, true, error)) < 0)
        return false;
    output->dataset = H5Dopen2(output->file, output->path, H5P_DEFAULT);
    uint32_t values = 0;
    bool done = output->dataset >= 0 && sum_values(&values, output->dataset);
    double sum[1 + MAX_RANK] = {(double)values};
    int rank = done ? h5_dataset_shape(output->dataset).rank : 0;
    for (int axis = 0; done && axis < rank; axis++)
        done = sum_coordinates(&sum[1 + axis], output->dataset, axis);
    Attribute sums = {ATTRIBUTE_NUMBERS, DTYPE_FLOAT64, .count = 1 + rank};
    text_add_bytes(&sums.values, sum, (size_t)sums.count * sizeof *sum);
    done =
        done && h5_attribute_set(output->dataset, CHECKSUM_ATTRIBUTE, &sums, DTYPE_FLOAT64, false);
    attribute_free(&sums);
    return (done || h5_fail(error, ERROR_IO, output->staged->label, "write")) &&
           h5_output_flush(output, error);
}

bool h5_was_edited(const char *path, hid_t dataset)
{
    Number stored[1 + MAX_RANK];
    int count =
        h5_attribute_numbers(dataset, CHECKSUM_ATTRIBUTE, stored, 1 + MAX_RANK, &(DType){0});
    if (count < 1 || job_record_check(path, UNEDITED) == RECORD_CURRENT)
        return false;
    for (int axis = 0; axis < count - 1; axis++) {
        double sum = stored[1 + axis].real;
        if (!sum_coordinates(&sum, dataset, axis) || sum != stored[1 + axis].real)
            return true;
    }
    uint32_t values = 0;
    return !sum_values(&values, dataset) || stored[0].real != (double)values;
}
