#include "formats/hdf5/library/filters.h"

#include "core/sizes.h"
#include "formats/hdf5/library/shapes.h"

#include <stdio.h>
#include <string.h>

H5Filter h5_filter(hid_t creation, int index)
{
    static const struct {
        H5Z_filter_t id;
        const char *name;
    } KNOWN[] = {
        {H5Z_FILTER_SHUFFLE, "shuffle"},
        {H5Z_FILTER_FLETCHER32, "fletcher32"},
        {H5Z_FILTER_SZIP, "szip"},
        {H5Z_FILTER_NBIT, "nbit"},
        {H5Z_FILTER_SCALEOFFSET, "scaleoffset"},
        {307, "bzip2"},
        {CODEC_LZF, "lzf"},
        {CODEC_BLOSC, "blosc"},
        {CODEC_LZ4, "lz4"},
        {CODEC_BITSHUFFLE, "bitshuffle"},
        {CODEC_ZSTD, "zstd"},
        {32026, "blosc2"},
    };
    H5Filter filter = {0};
    size_t count = CODEC_PARAMETERS;
    unsigned flags;
    filter.id = H5Pget_filter2(creation, (unsigned)index, &flags, &count, filter.parameter,
                               sizeof filter.name, filter.name, NULL);
    if (filter.id == H5Z_FILTER_DEFLATE)
        snprintf(filter.name, sizeof filter.name, "gzip:%u", filter.parameter[0]);
    else if (!filter.name[0])
        snprintf(filter.name, sizeof filter.name, "%d", filter.id);
    for (int i = 0; i < COUNT_OF(KNOWN); i++)
        if (KNOWN[i].id == filter.id)
            snprintf(filter.name, sizeof filter.name, "%s", KNOWN[i].name);
    return filter;
}

bool h5_filter_names(hid_t creation, StringList *names)
{
    for (int i = 0; i < H5Pget_nfilters(creation); i++)
        if (!string_list_add(names, h5_filter(creation, i).name))
            return false;
    return true;
}

Storage h5_storage(hid_t creation)
{
    Storage storage = {.chunks = h5_chunks(creation), .level = DEFAULT_GZIP_LEVEL};
    for (int i = 0; i < H5Pget_nfilters(creation); i++) {
        H5Filter filter = h5_filter(creation, i);
        if (filter.id == H5Z_FILTER_SHUFFLE)
            storage.shuffle = true;
        else if (filter.id == H5Z_FILTER_FLETCHER32)
            storage.fletcher32 = true;
        else
            storage.gzip = true;
        /* These shuffle within themselves, and gzip in their place would otherwise not. */
        storage.shuffle |= filter.id == CODEC_BITSHUFFLE || filter.id == CODEC_BLOSC;
        if (filter.id == H5Z_FILTER_DEFLATE)
            storage.level = (int)min64(filter.parameter[0], 9);
    }
    return storage;
}

Storage h5_own_storage(hid_t creation)
{
    Storage storage = h5_storage(creation);
    for (int i = 0; i < H5Pget_nfilters(creation); i++) {
        H5Filter filter = h5_filter(creation, i);
        storage.bitshuffle |= filter.id == CODEC_BITSHUFFLE;
        storage.zstd |= filter.id == CODEC_ZSTD;
        if (filter.id == CODEC_ZSTD)
            storage.level = (int)min64(filter.parameter[0], 22);
    }
    storage.gzip &= !storage.zstd && !storage.bitshuffle;
    storage.shuffle &= !storage.bitshuffle;
    return storage;
}

bool h5_same_filters(hid_t a, hid_t b)
{
    bool same = H5Pget_nfilters(a) == H5Pget_nfilters(b);
    for (int i = 0; same && i < H5Pget_nfilters(a); i++) {
        H5Filter first = h5_filter(a, i);
        H5Filter second = h5_filter(b, i);
        same = first.id == second.id &&
               memcmp(first.parameter, second.parameter, sizeof first.parameter) == 0;
    }
    return same;
}

bool h5_codec_chain(hid_t creation, CodecChain *chain)
{
    chain->length = H5Pget_nfilters(creation);
    if (chain->length < 0 || chain->length > LONGEST_CHAIN)
        return false;
    int compressors = 0;
    for (int i = 0; i < chain->length; i++) {
        H5Filter filter = h5_filter(creation, i);
        memcpy(chain->parameter[i], filter.parameter, sizeof filter.parameter);
        chain->codec[i] = codec_load(filter.id, filter.parameter);
        if (!chain->codec[i])
            return false;
        compressors += chain->codec[i]->compresses;
    }
    return compressors <= 1;
}

void h5_note_filter_without_library(hid_t creation, H5Filter *noted)
{
    for (int i = 0; !noted->id && i < H5Pget_nfilters(creation); i++) {
        H5Filter filter = h5_filter(creation, i);
        if (codec_missing_library(filter.id, filter.parameter))
            *noted = filter;
    }
}

static bool blame(const H5Filter *filter, const char *label, Error *error)
{
    const Library *library = codec_missing_library(filter->id, filter->parameter);
    /* Our bitshuffle is lent to HDF5 even without the codec inside it. */
    if (H5Zfilter_avail(filter->id) > 0 && !(library && filter->id == CODEC_BITSHUFFLE))
        return false;
    if (library)
        error_set(error, ERROR_UNAVAILABLE, "%s: its %s chunks need %s; install %s", label,
                  filter->name, library->file, library->package);
    else
        error_set(error, ERROR_UNAVAILABLE,
                  "%s: needs HDF5 filter %d (%s); install its plugin and point "
                  "HDF5_PLUGIN_PATH at it",
                  label, filter->id, filter->name);
    return true;
}

bool h5_blame_missing_filter(hid_t dataset, const H5Filter *noted, const char *label, Error *error)
{
    hid_t creation = H5Dget_create_plist(dataset);
    bool missing = noted->id && blame(noted, label, error);
    for (int i = 0; i < H5Pget_nfilters(creation) && !missing; i++) {
        H5Filter filter = h5_filter(creation, i);
        missing = blame(&filter, label, error);
    }
    h5_release(creation);
    return missing;
}
