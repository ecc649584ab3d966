#include "formats/hdf5/write/edits.h"

#include "formats/codecs/crc32.h"
#include "formats/files/job_record.h"
#include "formats/hdf5/library/attributes.h"
#include "formats/hdf5/read/checksum.h"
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

bool h5_store_checksum(H5Output *output, Error *error)
{
    if ((output->file = h5_open_staged(output->staged, true, error)) < 0)
        return false;
    output->dataset = H5Dopen2(output->file, output->path, H5P_DEFAULT);
    uint32_t sum = 0;
    return ((output->dataset >= 0 && sum_values(&sum, output->dataset) &&
             h5_attribute_set_number(output->dataset, CHECKSUM_ATTRIBUTE,
                                     number_from_int((int64_t)sum), DTYPE_FLOAT64)) ||
            h5_fail(error, ERROR_IO, output->staged->label, "write")) &&
           h5_output_flush(output, error);
}

bool h5_was_edited(const char *path, hid_t dataset)
{
    Number stored;
    uint32_t sum = 0;
    return h5_attribute_numbers(dataset, CHECKSUM_ATTRIBUTE, &stored, 1, &(DType){0}) == 1 &&
           job_record_check(path, UNEDITED) != RECORD_CURRENT &&
           !(sum_values(&sum, dataset) && stored.real == (double)sum);
}
