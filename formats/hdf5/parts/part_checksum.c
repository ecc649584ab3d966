/* The CRC-32 of what a part says of itself, and of its arrays. Released parts hold it, so how it is
 * made must not change. */
#include "formats/codecs/crc32.h"
#include "formats/hdf5/library/attributes.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/parts/part_file.h"
#include "formats/hdf5/read/checksum.h"
#include "formats/hdf5/write/attribute_writer.h"

#include <string.h>

/* Each list ends with NULL. */
static const char *const TEXTS[] = {"job",   "kind",     "dataset", "formula", "names",
                                    "dtype", "overflow", "meaning", NULL};
static const char *const INTEGERS[] = {"version",   "index",  "count",   "start",
                                       "unlimited", "packed", "covered", NULL};
static const char *const ARRAYS[] = {"states_",  "counts_", "imag_", "added_",
                                     "operand_", "product", NULL};

static void add(uint32_t *sum, const void *bytes, size_t length)
{
    *sum = crc32_extend(*sum, bytes, (int64_t)length);
}

static void add_attributes(uint32_t *sum, hid_t object)
{
    for (const char *const *name = TEXTS; *name; name++) {
        Text text = {0};
        h5_attribute_string(object, *name, 0, &text);
        add(sum, text_string(&text), text.length + 1);
        text_free(&text);
    }
    for (const char *const *name = INTEGERS; *name; name++) {
        Number numbers[MAX_RANK];
        DType dtype;
        int count = h5_attribute_numbers(object, *name, numbers, MAX_RANK, &dtype);
        for (int i = 0; i < count; i++)
            add(sum, &numbers[i].magnitude, sizeof numbers[i].magnitude);
    }
}

static herr_t add_array(hid_t group, const char *name, const H5L_info_t *link, void *sum)
{
    (void)link;
    const char *const *prefix = ARRAYS;
    while (*prefix && strncmp(name, *prefix, strlen(*prefix)) != 0)
        prefix++;
    if (!*prefix)
        return 0;
    hid_t dataset = H5Dopen2(group, name, H5P_DEFAULT);
    if (dataset < 0)
        return -1;
    Shape shape = h5_dataset_shape(dataset);
    Error ignored;
    add(sum, name, strlen(name) + 1);
    add(sum, shape.dim, (size_t)shape.rank * sizeof shape.dim[0]);
    add_attributes(sum, dataset);
    hsize_t bytes = H5Dget_storage_size(dataset);
    bool added = bytes == 0 ||
                 (shape_check(&shape, "", &ignored) && (hsize_t)shape_elements(&shape) <= bytes &&
                  h5_checksum_elements(sum, dataset, &shape));
    h5_release(dataset);
    return added ? 0 : -1;
}

static bool work_out(hid_t group, uint32_t *sum)
{
    *sum = 0;
    add_attributes(sum, group);
    return H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, add_array, sum) >= 0;
}

bool h5_seal_part(const H5Output *output, Error *error)
{
    hid_t group = H5Gopen2(output->file, PART_GROUP, H5P_DEFAULT);
    uint32_t sum;
    bool sealed =
        (group >= 0 && work_out(group, &sum) &&
         h5_attribute_set_number(group, "checksum", number_from_int((int64_t)sum), DTYPE_INT64)) ||
        h5_fail(error, ERROR_IO, output->staged->label, "write");
    h5_release(group);
    return sealed;
}

bool h5_part_is_intact(hid_t group)
{
    Number stored;
    DType dtype;
    uint32_t sum;
    return h5_attribute_numbers(group, "checksum", &stored, 1, &dtype) == 1 &&
           work_out(group, &sum) && stored.magnitude == sum;
}
