/* A sink takes boxes of a result, little-endian and in C order, and stores them all or none. */
#ifndef FORMATS_SINK_H
#define FORMATS_SINK_H

#include "core/dtype.h"
#include "core/remote_buffer.h"
#include "core/string_list.h"
#include "core/text.h"
#include "core/warnings.h"
#include "formats/chunks/storage.h"
#include "formats/files/staged_file.h"
#include "formats/held_output.h"
#include "formats/metadata/axes.h"
#include "formats/metadata/provenance.h"
#include "formats/picture/figure_options.h"
#include "formats/picture/legend.h"

/* Whether the output is its one input again, and so may have its attributes. */
typedef enum { NOT_COPYING, COPYING_VALUES, COPYING_AS_STORED } Copying;

/* Which part of a job a run computes. `count` is 0 for the whole job. */
typedef struct {
    int index, count;
} Shard;

typedef struct Part Part;
typedef struct Parts Parts;
typedef struct Sink Sink;

/* Lets a sink ask, before it copies large attributes or coordinates, whether the job fits. */
typedef struct {
    int64_t limit; /* the most that the job may take */
    /* Gets a sink that is not open yet, but has stated its memory. NULL admits any. */
    bool (*admit)(const void *context, const Sink *sink, Error *error);
    const void *context;
} MemoryGate;

/* What copying the inputs' attributes and coordinates takes beyond the fixed overhead. */
typedef struct {
    int64_t bytes;
    const char *file; /* the input that takes most */
} Description;

/* What the user asked of the output. */
typedef struct {
    const char *name;   /* PATH[:DATASET], "-", or NULL for text on standard output */
    const char *format; /* NULL to go by the name */
    bool force;
    bool sync;
    bool update;
    int threads; /* that the job has */
    MemoryGate memory;
    const StagedFile *earlier; /* the last that the job has opened for other results, or NULL */
    HeldOutput *held;          /* set if other jobs write to the file before or after this one */
    bool compress_given;
    Storage storage;          /* from --compress and --chunks */
    Shape zarr_shards;        /* rank 0 for none */
    StringList attributes;    /* NAME=VALUE */
    const Number *fill_value; /* --fill-value, or NULL */
    const char *history;
    const char *job; /* its identity; NULL if it reads a stream, and so has none */
    Copying copying;
    bool is_verbatim; /* the sink copies its input itself: see dataset/verbatim.h */
    bool folds_stack; /* the other results in its file lack the new axis of stacked files */
    Shard shard;
    bool links;          /* --virtual */
    const double *range; /* low and high, for a picture; NULL to go by the values */
    FigureOptions figure;
    Warnings *warnings;
} OutputOptions;

/* What the job will write. */
typedef struct {
    DType dtype;
    Shape shape;       /* the first extent may be unknown; boxes then decide it */
    Storage inherited; /* for a format with chunks, where the options are silent */
    Axes axes;
    Provenance provenance;
    const Metadata *original; /* of the first input, or NULL */
    bool is_merged;           /* from parts, so that `original` is their outline */
    bool is_logical;          /* its integers stand for bools */
    const Part *part;         /* set if it is a shard's */
    const Parts *blocks; /* the parts that it merges, if their blocks may be linked to or copied */
} Result;

/* One box on its way out. */
typedef struct {
    const Box *box;
    const void *data;
    Text encoded;      /* the sink's to use; its memory is kept from one box to the next */
    uint32_t checksum; /* of so many bytes, which were gzipped */
    int64_t gzipped_bytes;
} WriteRequest;

/* `encode` and `take_block` may be NULL. The functions below state the contracts. */
typedef struct {
    bool (*encode)(Sink *sink, WriteRequest *request, Error *error);
    bool (*write)(Sink *sink, const WriteRequest *request, Error *error);
    bool (*commit)(Sink *sink, Error *error);
    void (*close)(Sink *sink);
    int64_t (*take_block)(Sink *sink, int number, Error *error);
} SinkOps;

struct Sink {
    const SinkOps *ops;
    DType dtype;
    Shape shape;
    Shape chunks;        /* boxes should be made of these; rank 0 if any will do */
    bool sequential;     /* boxes must be contiguous, and written one at a time in order */
    bool is_temporary;   /* the job itself reads it later */
    bool keeps_little;   /* of what it takes, so boxes are best taken straight from the cache */
    bool takes_blocks;   /* it needs no boxes, but a call of sink_take_block for each */
    bool is_text;        /* sink_write takes whatever text is in the request's `encoded` */
    bool only_copies;    /* writing is a copy into memory, which all threads may do at once */
    int most_writers;    /* more threads than this would only wait for each other; 0 if any help */
    int encoded_bytes;   /* the most memory that encoding takes for each element */
    int64_t coder_bytes; /* and for each thread that encodes */
    int64_t standing_bytes; /* that it keeps beyond the fixed overhead, whatever the threads */
    const char *standing;   /* what those hold, for messages; NULL for chunks */
    int64_t overhead_bytes; /* that it keeps within that overhead, which has room for one sink */
    Description description;
    RemoteBuffer *remote; /* if set, holds the array in C order, and may be written directly */
    StagedFile *file;     /* that it writes, if it is an output; sinks may share one */
    Legend legend;        /* a picture sets it in sink_commit */
};

/* The chunks that this result would have in a format with chunks; rank 0 for none. */
bool sink_foresee_chunks(const OutputOptions *options, const Result *result, Shape *chunks,
                         Error *error);

/* Prepares a request for sink_write. Threads may call it at once, in any order. */
bool sink_encode(Sink *sink, WriteRequest *request, Error *error);

/* Threads may call it at once unless the sink is sequential. */
bool sink_write(Sink *sink, const WriteRequest *request, Error *error);

/* Returns the bytes of elements that it copied from that one of the result's blocks, or -1. */
int64_t sink_take_block(Sink *sink, int number, Error *error);

/* Completes the result, after every box has been written. Its `file` is then for the caller to seal
 * and publish. */
bool sink_commit(Sink *sink, Error *error);

/* Discards an output that was not published. Accepts NULL. */
void sink_close(Sink *sink);

#endif
