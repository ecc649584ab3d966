/* The filters that a dataset's chunks pass through. */
#ifndef FORMATS_HDF5_FILTERS_H
#define FORMATS_HDF5_FILTERS_H

#include "core/string_list.h"
#include "formats/chunks/storage.h"
#include "formats/codecs/codec.h"
#include "formats/hdf5/library/library.h"

typedef struct {
    H5Z_filter_t id;
    unsigned parameter[CODEC_PARAMETERS];
    char name[64];
} H5Filter;

/* Filters are counted in the order in which they encode. */
H5Filter h5_filter(hid_t creation, int index);

/* Adds each filter's name; gzip comes with its level, as "gzip:4". */
bool h5_filter_names(hid_t creation, StringList *names);

/* The storage that an output may inherit: any compression counts as gzip. */
Storage h5_storage(hid_t creation);

/* The same for a dataset that gpuproc wrote, so that zstd and bitshuffle stay. */
Storage h5_own_storage(hid_t creation);

/* Whether two datasets have the same filters in the same order, at the same levels. */
bool h5_same_filters(hid_t a, hid_t b);

/* False unless there is a codec for every filter, and at most one of them compresses. */
bool h5_codec_chain(hid_t creation, CodecChain *chain);

/* Gives HDF5 the codecs that it lacks, as far as their libraries are installed. */
void h5_register_codecs(void);

/* If a filter of the dataset is not installed, sets ERROR_UNAVAILABLE and returns true. */
bool h5_blame_missing_filter(hid_t dataset, const H5Filter *noted, const char *label, Error *error);

/* Unless `noted` has an id, sets it to a filter whose codec lacks its library, if there is one.
 * h5_blame_missing_filter takes that, since a virtual dataset does not show its sources' filters.
 */
void h5_note_filter_without_library(hid_t creation, H5Filter *noted);

#endif
