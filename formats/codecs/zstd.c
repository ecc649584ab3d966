#include "formats/codecs/zstd.h"

#include "core/sizes.h"
#include "formats/codecs/codec.h"

#include <stddef.h>

enum { USUAL_LEVEL = 3, CHUNKS_PER_TRIAL = 32 };
/* The quick way may take one part in so many more room. */
enum { TOLERATED_LOSS = 25 };
/* It is no quicker on data that shrinks to less than one part in so many. */
enum { GREATEST_SHRINKING = 5 };

const Library ZSTD_LIBRARY = {"zstd", "libzstd.so.1", "libzstd1", "ZSTD_versionString"};

static struct {
    bool loaded;
    size_t (*decompress)(void *out, size_t capacity, const void *in, size_t bytes);
    size_t (*compress)(void *out, size_t capacity, const void *in, size_t bytes, int level);
    unsigned long long (*content_size)(const void *in, size_t bytes);
    unsigned (*is_error)(size_t result);

    bool takes_parameters; /* from 1.4 on; else it lacks the rest */
    void *(*create_context)(void);
    size_t (*free_context)(void *context);
    size_t (*set_parameter)(void *context, int parameter, int value);
    size_t (*compress_with)(void *context, void *out, size_t capacity, const void *in,
                            size_t bytes);
} zstd;

static bool zstd_load(const unsigned *parameter)
{
    (void)parameter;
    static const Symbol SYMBOLS[] = {{"ZSTD_decompress", &zstd.decompress},
                                     {"ZSTD_compress", &zstd.compress},
                                     {"ZSTD_getFrameContentSize", &zstd.content_size},
                                     {"ZSTD_isError", &zstd.is_error},
                                     {NULL, NULL}};
    static const Symbol NEWER_SYMBOLS[] = {{"ZSTD_createCCtx", &zstd.create_context},
                                           {"ZSTD_freeCCtx", &zstd.free_context},
                                           {"ZSTD_CCtx_setParameter", &zstd.set_parameter},
                                           {"ZSTD_compress2", &zstd.compress_with},
                                           {NULL, NULL}};
    if (!zstd.loaded) {
        zstd.loaded = library_bind(ZSTD_LIBRARY.file, SYMBOLS);
        zstd.takes_parameters = zstd.loaded && library_bind(ZSTD_LIBRARY.file, NEWER_SYMBOLS);
    }
    return zstd.loaded;
}

static int64_t zstd_decode(Coding coding)
{
    size_t written =
        zstd.decompress(coding.out, (size_t)coding.capacity, coding.in, (size_t)coding.bytes);
    return zstd.is_error(written) ? CODEC_DAMAGED : (int64_t)written;
}

static int64_t encode_as_usual(Coding coding)
{
    size_t written = zstd.compress(coding.out, (size_t)coding.capacity, coding.in,
                                   (size_t)coding.bytes, (int)coding.parameter[0]);
    return zstd.is_error(written) ? CODEC_NO_MEMORY : (int64_t)written;
}

static int64_t encode_quickly(Coding coding)
{
    /* As zstd.h numbers them. */
    enum { LEVEL = 100, HASH_LOG = 102, STRATEGY = 107, STRATEGY_FAST = 1 };
    void *context = zstd.create_context();
    if (!context)
        return CODEC_NO_MEMORY;
    zstd.set_parameter(context, LEVEL, USUAL_LEVEL);
    zstd.set_parameter(context, STRATEGY, STRATEGY_FAST);
    zstd.set_parameter(context, HASH_LOG, 16);
    size_t written = zstd.compress_with(context, coding.out, (size_t)coding.capacity, coding.in,
                                        (size_t)coding.bytes);
    zstd.free_context(context);
    return zstd.is_error(written) ? CODEC_NO_MEMORY : (int64_t)written;
}

/* Counts down, unless nothing is left. */
static bool take_one(atomic_int *left)
{
    int seen = *left;
    while (seen > 0)
        if (atomic_compare_exchange_weak(left, &seen, seen - 1))
            return true;
    return false;
}

static int64_t zstd_encode(Coding coding)
{
    ZstdTrials *trials = (ZstdTrials *)coding.context;
    if (!trials || !zstd.takes_parameters || coding.parameter[0] != USUAL_LEVEL ||
        take_one(&trials->paused))
        return encode_as_usual(coding);
    int64_t quick = encode_quickly(coding);
    if (quick < 0)
        return quick;
    atomic_int *allowed = &trials->allowed[min64(quick * ZSTD_SIZE_CLASSES / (coding.bytes + 1),
                                                 ZSTD_SIZE_CLASSES - 1)];
    if (take_one(allowed))
        return quick;
    int64_t usual = encode_as_usual(coding);
    if (quick <= usual + usual / TOLERATED_LOSS && quick >= coding.bytes / GREATEST_SHRINKING)
        *allowed = CHUNKS_PER_TRIAL - 1;
    else
        trials->paused = CHUNKS_PER_TRIAL - 1;
    return usual;
}

int64_t zstd_coder_bytes(int level, int64_t bytes)
{
    /* Its own estimates are not in its stable interface. */
    static const int MIB_AT_LEVEL[] = {2,  2,  2,  2,  3,  4,  4,  7,  7,   13,  25, 25,
                                       49, 49, 49, 65, 65, 65, 65, 82, 162, 322, 706};
    /* Its tables shrink with the window, which is a power of two that holds the input. */
    enum { TABLE_BYTES_PER_BYTE = 16 };
    int64_t window = KIB;
    while (window < bytes)
        window *= 2;
    return min64(MIB_AT_LEVEL[clamp64(level, 0, COUNT_OF(MIB_AT_LEVEL) - 1)] * MIB,
                 TABLE_BYTES_PER_BYTE * window + 2 * MIB);
}

static int64_t zstd_decoded_bytes(Coding coding)
{
    return (int64_t)zstd.content_size(coding.in, (size_t)coding.bytes);
}

const Codec ZSTD_CODEC = {CODEC_ZSTD,        "zstd", true, zstd_load, zstd_decode, zstd_encode,
                          zstd_decoded_bytes};
