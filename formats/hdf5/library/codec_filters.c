/* Lends our codecs to HDF5, for the chunks that go through it: those of virtual datasets, of
 * unusual types, and those that are written in parts. */
#include "core/sizes.h"
#include "formats/hdf5/library/filters.h"

static size_t run_codec(const Codec *codec, unsigned flags, size_t count, const unsigned *given,
                        size_t bytes, size_t *capacity, void **buffer)
{
    unsigned parameter[CODEC_PARAMETERS] = {0};
    for (size_t i = 0; i < count && i < CODEC_PARAMETERS; i++)
        parameter[i] = given[i];
    bool decodes = flags & H5Z_FLAG_REVERSE;
    if (!codec->load(parameter) || (!decodes && !codec->encode) ||
        bytes > (size_t)codec_bound(LARGEST_CODED_CHUNK))
        return 0;
    Coding coding = {parameter, *buffer, (int64_t)bytes, NULL, 0, NULL};
    int64_t room = decodes ? codec->decoded_bytes(coding) : coding.bytes;
    if (room < 0 || room > LARGEST_CODED_CHUNK)
        return 0;
    coding.capacity = codec_bound(room);
    coding.out = H5allocate_memory((size_t)coding.capacity, false);
    int64_t written = !coding.out ? CODEC_NO_MEMORY
                      : decodes   ? codec->decode(coding)
                                  : codec->encode(coding);
    H5free_memory(written > 0 ? *buffer : coding.out);
    if (written <= 0)
        return 0;
    *buffer = coding.out;
    *capacity = (size_t)coding.capacity;
    return (size_t)written;
}

/* HDF5 does not tell a filter which one it is. */
#define FILTER(name, codec)                                                               \
    static size_t name(unsigned flags, size_t count, const unsigned *given, size_t bytes, \
                       size_t *capacity, void **buffer)                                   \
    {                                                                                     \
        return run_codec(&(codec), flags, count, given, bytes, capacity, buffer);         \
    }
FILTER(filter_lzf, LZF_CODEC)
FILTER(filter_blosc, BLOSC_CODEC)
FILTER(filter_lz4, LZ4_CODEC)
FILTER(filter_bitshuffle, BITSHUFFLE_CODEC)
FILTER(filter_zstd, ZSTD_CODEC)

void h5_register_codecs(void)
{
    static const struct {
        const Codec *codec;
        H5Z_func_t filter;
    } LENT[] = {{&LZF_CODEC, filter_lzf},
                {&BLOSC_CODEC, filter_blosc},
                {&LZ4_CODEC, filter_lz4},
                {&BITSHUFFLE_CODEC, filter_bitshuffle},
                {&ZSTD_CODEC, filter_zstd}};
    static const unsigned NO_PARAMETERS[CODEC_PARAMETERS] = {0};
    static bool registered;
    for (int i = 0; !registered && i < COUNT_OF(LENT); i++) {
        const Codec *codec = LENT[i].codec;
        H5Z_class2_t filter = {H5Z_CLASS_T_VERS,      codec->id,
                               codec->encode != NULL, 1,
                               codec->name,           .filter = LENT[i].filter};
        if (codec->load(NO_PARAMETERS))
            H5Zregister(&filter);
    }
    registered = true;
}
