#include "formats/zarr/codec_list.h"

#include "core/sizes.h"
#include "formats/zarr/filters.h"

#include <stdio.h>
#include <string.h>

/* Under the names of Zarr 2, some of which Zarr 3 writes after "numcodecs.". */
static const struct {
    const char *name;
    const Codec *codec;
    const Library *library;
} CODECS[] = {
    {"zstd", &ZSTD_CODEC, &ZSTD_LIBRARY},
    {"blosc", &BLOSC_CODEC, &BLOSC_LIBRARY},
    {"blosc", &BLOSC_BITSHUFFLE_CODEC, &BLOSC_LIBRARY},
    {"gzip", &GZIP_CODEC, NULL},
    {"zlib", &DEFLATE_CODEC, NULL},
    {"lz4", &LZ4_BLOCK_CODEC, &LZ4_LIBRARY},
    {"shuffle", &SHUFFLE_CODEC, NULL},
    {"delta", &DELTA_CODEC, NULL},
    {"crc32c", &CRC32C_CODEC, &ISAL_LIBRARY},
    {"fletcher32", &FLETCHER32_CODEC, NULL},
};

static void append(ZarrNode *node, const Codec *codec, unsigned parameter)
{
    CodecChain *chain = &node->layout.chain;
    if (chain->length == LONGEST_CHAIN) {
        zarr_note_obstacle(node, "too many codecs, up to", codec->name);
        return;
    }
    chain->codec[chain->length] = codec;
    chain->parameter[chain->length++][0] = parameter;
}

/* Whether a filter takes and gives the array's own type, little-endian. */
static bool keeps_type(const ZarrNode *node, Json *settings)
{
    DType dtype = node->base.dtype;
    if (dtype == DTYPE_NONE || dtype == DTYPE_BOOL || dtype_is_complex(dtype))
        return false;
    char own[8];
    snprintf(own, sizeof own, "%c%c%d", dtype_size(dtype) == 1 ? '|' : '<', dtype_kind(dtype),
             dtype_size(dtype));
    const char *given[] = {json_string(json_member(settings, "dtype")),
                           json_string(json_member(settings, "astype"))};
    for (int i = 0; i < COUNT_OF(given); i++)
        if (*given[i] && strcmp(given[i], own) != 0 && strcmp(given[i], own + 1) != 0 &&
            strcmp(given[i], dtype_name(dtype)) != 0)
            return false;
    return true;
}

/* False for settings that gpuproc cannot follow. */
static bool read_parameter(const ZarrNode *node, const Codec *codec, Json *settings,
                           unsigned *parameter)
{
    Number size = number_from_int(4);
    json_number(json_member(settings, "elementsize"), &size);
    if (codec == &SHUFFLE_CODEC && number_cast(&size, DTYPE_INT32))
        *parameter = size.real < 1 ? 1 : (unsigned)size.magnitude;
    if (codec == &DELTA_CODEC && keeps_type(node, settings) && node->base.dtype != DTYPE_FLOAT16)
        *parameter = node->base.dtype;
    if (codec == &SHUFFLE_CODEC || codec == &DELTA_CODEC)
        return *parameter > 0;
    return strcmp(json_string(json_member(settings, "location")), "start") != 0;
}

static bool add_codec(ZarrNode *node, const char *name, Json *settings, Error *error)
{
    if (!string_list_add(&node->base.filters, name))
        return fail_no_memory(error);
    const char *bare = name + (strncmp(name, "numcodecs.", 10) == 0 ? 10 : 0);
    /* These round the values as they are written, and leave nothing to undo. */
    if (strcmp(bare, "bitround") == 0 ||
        (strcmp(bare, "quantize") == 0 && keeps_type(node, settings)))
        return true;
    if (strcmp(bare, "vlen-utf8") == 0 && node->layout.string_kind == STRINGS_VARIABLE)
        return true;
    for (int i = 0; i < COUNT_OF(CODECS); i++) {
        unsigned parameter = 0;
        if (strcmp(bare, CODECS[i].name) != 0)
            continue;
        if (read_parameter(node, CODECS[i].codec, settings, &parameter))
            append(node, CODECS[i].codec, parameter);
        else
            zarr_note_obstacle(node, "unusual settings of the codec", name);
        return true;
    }
    zarr_note_obstacle(node, "the codec", name);
    return true;
}

static void start_transposition(ZarrNode *node, bool reverses)
{
    int rank = node->base.shape.rank;
    for (int axis = 0; axis < rank; axis++)
        node->layout.transposition.order[axis] = reverses ? rank - 1 - axis : axis;
}

/* Once its order is whole. Axes of one element may lie anywhere. */
static void append_transposition(ZarrNode *node)
{
    Transposition *transposition = &node->layout.transposition;
    const Shape *chunks = &node->base.chunks;
    bool moves = false;
    for (int place = 0, last = -1; place < chunks->rank; place++) {
        int axis = transposition->order[place];
        moves |= chunks->dim[axis] > 1 && axis < last;
        last = chunks->dim[axis] > 1 ? axis : last;
    }
    if (!moves || node->base.dtype == DTYPE_NONE)
        return;
    transposition->chunks = *chunks;
    transposition->element_size = dtype_size(node->base.dtype);
    append(node, &TRANSPOSE_CODEC, 0);
}

static bool add_codec_2(ZarrNode *node, Json *codec, Error *error)
{
    const char *name = json_string(json_member(codec, "id"));
    return *name ? add_codec(node, name, codec, error)
                 : zarr_fail_member(node, "compressor or filters", error);
}

bool zarr_read_codecs_2(ZarrNode *node, Json *document, bool is_fortran_order, Error *error)
{
    Json *filters = json_member(document, "filters");
    Json *compressor = json_member(document, "compressor");
    if (filters && json_kind(filters) != JSON_ARRAY)
        return zarr_fail_member(node, "filters", error);
    start_transposition(node, is_fortran_order);
    append_transposition(node);
    for (int64_t i = 0; i < json_length(filters); i++)
        if (!add_codec_2(node, json_item(filters, i), error))
            return false;
    return !compressor || add_codec_2(node, compressor, error);
}

static bool is_called(Json *codec, const char *name)
{
    return strcmp(zarr_extension_name(codec), name) == 0;
}

/* Folds those transpositions into one that stand at `first` in the list, and moves past them. */
static bool take_transpositions(ZarrNode *node, const Json *list, int64_t *first)
{
    int *order = node->layout.transposition.order;
    for (Json *codec; is_called(codec = json_item(list, *first), "transpose"); ++*first) {
        Shape given;
        if (!zarr_read_shape(zarr_setting(codec, "order"), 0, &given) ||
            given.rank != node->base.shape.rank)
            return false;
        int before[MAX_RANK];
        memcpy(before, order, sizeof before);
        for (int place = 0; place < given.rank; place++) {
            if (given.dim[place] >= given.rank || before[given.dim[place]] < 0)
                return false;
            order[place] = before[given.dim[place]];
            before[given.dim[place]] = -1;
        }
    }
    return true;
}

static bool read_endian(const Json *codec, bool *is_big)
{
    const char *endian = json_string(zarr_setting(codec, "endian"));
    *is_big = strcmp(endian, "big") == 0;
    return *is_big || !*endian || strcmp(endian, "little") == 0;
}

static bool read_index_codecs(ZarrNode *node, const Json *list)
{
    Sharding *sharding = &node->layout.sharding;
    for (int64_t i = 0; i < json_length(list); i++)
        if (i > 1 || !is_called(json_item(list, i), i == 0 ? "bytes" : "crc32c"))
            zarr_note_obstacle(node, "the index codec", zarr_extension_name(json_item(list, i)));
    sharding->index_has_checksum = json_length(list) > 1;
    return json_length(list) > 0 && read_endian(json_item(list, 0), &sharding->index_is_big_endian);
}

/* Its chunks and its index follow the axes as they are transposed so far. */
static bool read_sharding(ZarrNode *node, const Json *codec)
{
    Sharding *sharding = &node->layout.sharding;
    Shape *chunks = &node->base.chunks;
    Shape inner;
    if (!zarr_read_shape(zarr_setting(codec, "chunk_shape"), 1, &inner) ||
        inner.rank != chunks->rank)
        return false;
    sharding->shape = *chunks;
    int64_t stride = 1;
    for (int place = inner.rank - 1; place >= 0; place--) {
        int axis = node->layout.transposition.order[place];
        if (chunks->dim[axis] % inner.dim[place] != 0)
            return false;
        sharding->stride[axis] = stride;
        stride *= chunks->dim[axis] / inner.dim[place];
        chunks->dim[axis] = inner.dim[place];
    }
    if (inner.rank == 0)
        zarr_note_obstacle(node, "for a scalar the codec", "sharding_indexed");
    const char *location = json_string(zarr_setting(codec, "index_location"));
    sharding->index_is_first = strcmp(location, "start") == 0;
    return (sharding->index_is_first || !*location || strcmp(location, "end") == 0) &&
           read_index_codecs(node, zarr_setting(codec, "index_codecs"));
}

bool zarr_read_codecs_3(ZarrNode *node, Json *document, Error *error)
{
    Json *list = json_member(document, "codecs");
    int64_t next = 0;
    start_transposition(node, false);
    bool is_valid = take_transpositions(node, list, &next);
    Json *sharding = json_item(list, next);
    if (is_valid && is_called(sharding, "sharding_indexed")) {
        if (next + 1 < json_length(list))
            zarr_note_obstacle(node, "on whole shards the codec",
                               zarr_extension_name(json_item(list, next + 1)));
        list = zarr_setting(sharding, "codecs");
        next = 0;
        is_valid = read_sharding(node, sharding) && take_transpositions(node, list, &next);
    }
    if (!is_valid || next >= json_length(list))
        return zarr_fail_member(node, "codecs", error);
    append_transposition(node);
    for (; next < json_length(list); next++) {
        Json *codec = json_item(list, next);
        const char *name = zarr_extension_name(codec);
        if (!*name ||
            (is_called(codec, "bytes") && !read_endian(codec, &node->layout.is_big_endian)))
            return zarr_fail_member(node, "codecs", error);
        if (is_called(codec, "sharding_indexed"))
            zarr_note_obstacle(node, "within other codecs the codec", name);
        if (!is_called(codec, "bytes") &&
            !add_codec(node, name, json_member(codec, "configuration"), error))
            return false;
    }
    if (node->layout.sharding.shape.rank == 0)
        return true;
    char shards[sizeof(ShapeText) + 16];
    snprintf(shards, sizeof shards, "shards of %s", shape_text(&node->layout.sharding.shape).text);
    return string_list_add(&node->base.filters, shards) || fail_no_memory(error);
}

static bool load(const Codec *codec, const char *label, Error *error)
{
    for (int i = 0; i < COUNT_OF(CODECS); i++)
        if (CODECS[i].codec == codec && codec->load && !codec->load(NULL))
            return fail(error, ERROR_UNAVAILABLE, "%s: its codec %s needs %s; install %s", label,
                        CODECS[i].name, CODECS[i].library->file, CODECS[i].library->package);
    return true;
}

bool zarr_load_codecs(const ZarrNode *node, ChunkLayout *layout, const char *label, Error *error)
{
    CodecChain *chain = &layout->chain;
    const char *obstacle = node->obstacle;
    for (int i = 0; !*obstacle && i < chain->length; i++) {
        if (chain->codec[i] == &DELTA_CODEC && layout->is_big_endian)
            obstacle = "the codec 'delta' on big-endian values";
        if (!load(chain->codec[i], label, error))
            return false;
        chain->context[i] = chain->codec[i] == &TRANSPOSE_CODEC ? &layout->transposition : NULL;
    }
    if (*obstacle)
        return fail(error, ERROR_UNAVAILABLE,
                    "%s: uses %s, which gpuproc cannot decode; rewrite it with zarr-python", label,
                    obstacle);
    return !layout->sharding.index_has_checksum || load(&CRC32C_CODEC, label, error);
}
