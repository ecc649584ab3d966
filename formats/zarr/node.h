/* An array or a group of a store, which Zarr calls a node, as its metadata describes it. */
#ifndef FORMATS_ZARR_NODE_H
#define FORMATS_ZARR_NODE_H

#include "core/json.h"
#include "formats/chunks/chunk_store.h"
#include "formats/dataset/dataset.h"

#define ZARR3_FILE "zarr.json"
#define ZARR2_ARRAY_FILE ".zarray"
#define ZARR2_GROUP_FILE ".zgroup"
#define ZARR2_ATTRIBUTES_FILE ".zattrs"

/* The attribute in which xarray names the axes of a Zarr 2 array. */
#define ZARR2_DIMENSIONS "_ARRAY_DIMENSIONS"

/* Of one file of metadata, and the levels of groups in a store. */
enum { ZARR_MOST_METADATA_BYTES = 8 << 20, ZARR_MOST_ATTRIBUTES = 8192, ZARR_DEEPEST = 32 };

/* How the place of a chunk or shard in its grid becomes the name of a file. */
typedef struct {
    bool has_prefix; /* "c", as by default in Zarr 3 */
    char separator;
} ChunkKeys;

/* A shard is one file with several chunks, and an index of their offsets and lengths. */
typedef struct {
    Shape shape;              /* in elements; rank 0 if each chunk is a file */
    int64_t stride[MAX_RANK]; /* entries of the index from one chunk to the next */
    bool index_is_first, index_is_big_endian, index_has_checksum;
} Sharding;

/* A chunk stores its axes in this order. */
typedef struct {
    Shape chunks;
    int element_size;
    int order[MAX_RANK];
} Transposition;

typedef enum { STRINGS_BYTES, STRINGS_UTF32, STRINGS_VARIABLE } StringKind;

/* All that it takes to find and decode an array's chunks, but for their shape. */
typedef struct {
    ChunkKeys keys;
    Sharding sharding;
    CodecChain chain; /* whose codecs are not yet loaded, and have no contexts */
    Transposition transposition;
    bool is_big_endian;
    uint8_t fill[16]; /* as stored */
    StringKind string_kind;
    int64_t string_bytes; /* of one that has a fixed width */
} ChunkLayout;

typedef struct {
    Variable base;
    int version;
    char folder[PATH_MAX];
    ChunkLayout layout;
    char type_name[64];
    char obstacle[128]; /* what it uses that gpuproc cannot decode; such an array is still listed */
} ZarrNode;

/* Fails with ERROR_DATA if that is too long. */
bool zarr_join(char path[PATH_MAX], const char *folder, const char *name, Error *error);

/* Whether the folder has the metadata of an array or a group. */
bool zarr_is_node(const char *folder);

/* Sets `document`, for json_free, or to NULL if the folder has no such file. */
bool zarr_read_document(const char *folder, const char *name, Json **document, Error *error);

/* Sets `found` to the node in `folder`, or to NULL if there is none. Zarr 3's metadata counts if it
 * has both. */
bool zarr_open_node(Dataset *dataset, const char *path, const char *folder, Variable **found,
                    Error *error);

/* Fills in a node whose `version` is set. `attributes` is those of Zarr 2, or NULL. Fails with
 * ERROR_DATA. */
bool zarr_describe_node(ZarrNode *node, Json *document, Json *attributes, Error *error);

/* Whether an output states them. In a group it always does, even for a scalar, as xarray wants. */
bool zarr_has_dimension_names(const ZarrNode *node);

/* Sets ERROR_DATA for a member of the node's metadata. Returns false. */
bool zarr_fail_member(const ZarrNode *node, const char *member, Error *error);

/* Sets the node's `obstacle`, unless it has one. */
void zarr_note_obstacle(ZarrNode *node, const char *kind, const char *name);

/* Reads a list of up to MAX_RANK integers, none under `least`. */
bool zarr_read_shape(const Json *list, int64_t least, Shape *shape);

/* Zarr 3 spells a codec, a grid or a type as an object with a name, or as the name alone. */
const char *zarr_extension_name(Json *extension);
Json *zarr_setting(const Json *extension, const char *name);

#endif
