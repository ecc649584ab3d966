/* A store that is being written: a staged folder, and a dataset of the nodes in it. If results are
 * added to an old store, the new one gets the rest of that as hard links. */
#ifndef FORMATS_ZARR_WRITE_STORE_H
#define FORMATS_ZARR_WRITE_STORE_H

#include "formats/cf/file_plan.h"
#include "formats/zarr/node.h"

typedef struct {
    Dataset base;
    StagedFile staged;
    int version;
    FilePlan plan;      /* of the job at hand */
    Dataset *old;       /* the store that is added to, or NULL */
    StringList dropped; /* paths in that of the arrays that are replaced */
    StringList renamed; /* and of the dimensions that have taken over a numbered one's arrays */
    StringList amended; /* and of the arrays that have lost a scalar coordinate */
    ZarrNode **node;    /* the new ones, and the old arrays that stay beside them */
    int nodes;
} OutputStore;

/* A node of such a store's own. */
typedef struct {
    ZarrNode base;
    bool is_result;
    char **strings; /* of coordinates, by index, until their chunk is whole */
} OutputNode;

/* Opens the store for results that all name it. Whatever the result, close `*store`, which may be
 * NULL. These functions are called within dataset_enter. */
bool output_store_open(OutputStore **store, const NewSink *wanted, int count, Error *error);

/* Checks the paths of results, and adds the groups above them that are new. */
bool output_store_make_way(OutputStore *store, const NewSink *wanted, int count, Error *error);

/* It ends when its nodes are closed too, and is then discarded unless it was published. */
void output_store_close(OutputStore *store);

/* A node to be closed, which is not yet among the store's. */
OutputNode *output_node_create(OutputStore *store, const char *path, Error *error);

/* Shares the node. */
bool output_store_add(OutputStore *store, ZarrNode *node, Error *error);

/* Leaves the array of the old store at that path, if there is one, out of the new store. */
bool output_store_drop(OutputStore *store, const char *path, Error *error);

/* Borrowed; NULL if there is none. */
ZarrNode *output_store_find(const OutputStore *store, const char *path);

/* Whether the old store keeps anything at that path, be it no node. */
bool output_store_keeps(const OutputStore *store, const char *path);

/* As folder_write_file, for a path in the staged folder. */
bool output_store_write(const OutputStore *store, const char *path, const void *data, int64_t bytes,
                        int64_t offset, Error *error);

/* Once every array has its metadata: completes the folder for publishing. */
bool output_store_finish(OutputStore *store, Error *error);

/* Whether a node may be called so. */
bool zarr_is_legal_name(const char *name);

/* Whether any axis has that name. */
bool has_dimension(const Variable *variable, const char *name);

#endif
