/* A source hands out boxes of an array's stored bytes. */
#ifndef FORMATS_SOURCE_H
#define FORMATS_SOURCE_H

#include "core/dtype.h"
#include "core/index_map.h"
#include "core/remote_buffer.h"
#include "core/strided.h"
#include "formats/cf/packing.h"
#include "formats/chunks/chunk_grid.h"
#include "formats/chunks/storage.h"
#include "formats/files/input.h"
#include "formats/metadata/metadata.h"
#include "formats/metadata/shortfall.h"

#include <stdatomic.h>

typedef struct Source Source;
typedef struct ArrayName ArrayName;

/* A value is `scale` times the stored integer plus `offset`, in float64. */
typedef struct {
    uint16_t sign;   /* the top bit if the integers are signed, else 0 */
    int32_t missing; /* the bits that mark one as missing, or -1 */
    double scale, offset;
} PackedShorts;

/* Only `read` is required, `close` for source_close, and `spool` of a sequential source. The
 * functions below state the contracts. */
typedef struct {
    bool (*read)(Source *source, Box *box, void *data, Error *error);
    /* Reads every step[axis]-th element from the box's start on; its size counts those. A stream
     * skips ahead to them. Without it, a slice reads the gaps too. `step` may be NULL for 1
     * along every axis. */
    bool (*read_every)(Source *source, const Box *box, const int64_t *step, void *data,
                       Error *error);
    bool (*spool)(Source *source, Error *error);
    bool (*finish)(Source *source, Error *error);
    void (*cancel)(Source *source);
    void (*close)(Source *source);
    int64_t (*seam)(const Source *source, int axis, int64_t position, int64_t reach);
    void (*expect)(Source *source, const Box *box); /* in stored axes */
    /* Reads a box into an array of its size whose last axis is dense. Not for a stream. Without it,
     * elements that do not lie as they are stored pass through a buffer. */
    bool (*read_scattered)(Source *source, const Box *box, const Strided *to, Error *error);
    bool (*place)(const Source *source, Placement *placement);
    int64_t (*packing_end)(const Source *source, int64_t row);
    /* Reads the integers of a box whose rows have one packing, in the host's byte order. */
    bool (*read_packed)(Source *source, const Box *box, uint16_t *data, PackedShorts *how,
                        Error *error);
    int64_t (*get_coded)(Source *source, const Box *box, uint8_t *buffer, int64_t capacity);
} SourceOps;

/* Hashes of a table's header: of the names alone, and of the names in their places. */
typedef struct {
    uint64_t names, places;
} ColumnOrder;

struct Source {
    const SourceOps *ops;
    const char *label; /* the name as typed, for messages */
    DType dtype;
    Shape shape;         /* as stored; only a sequential source may have an unknown extent */
    bool swapped;        /* big-endian */
    bool reversed;       /* Fortran order: the array's axes are the stored ones in reverse */
    bool sequential;     /* a stream: boxes must be contiguous, and read one at a time in order */
    bool is_spooled;     /* it was one, and now lies in TMPDIR; until -v has told of that */
    bool length_assumed; /* a stream was given the first extent of another operand */
    Metadata
        *metadata; /* NULL unless it is a variable; a source that wraps another takes it over */
    Storage storage;
    Packing packing;  /* that is still to be undone */
    bool is_unpacked; /* its type is not the stored one, but what decoding asked for */
    bool is_widened;  /* to float32, from bfloat16 or less; a hint, which may be wrong of joined
                         files */
    DType nominal;    /* of integers that are held in a wider type, their own; else DTYPE_NONE */
    bool
        is_difference; /* such integers come from a subtraction, so later stages keep their signs */
    bool is_scratch;   /* the job's own, on the host: reading it counts as no input and no pass */
    int untyped_size;  /* of an element that has no dtype, such as a state; else 0 */
    ColumnOrder column_order; /* zeros unless its columns have names */
    Shortfalls shortfalls;    /* they are its decoder's, which frees them */

    /* What makes a read cheap. */
    int64_t pitch[MAX_RANK]; /* of a view: elements of storage to a step along each axis; else 0 */
    int64_t least_read; /* bytes under which a read mostly opens files or passes over text; or 0 */

    /* For a source that rearranges others: one source for each array behind it, at any depth. */
    Source **origin;
    int origins;

    /* For a source that decodes chunks. */
    int64_t decoding_bytes;  /* that each reading thread uses; 0 for any other source */
    int64_t standing_bytes;  /* that it keeps in any case: a chunk, its index, and open files */
    int64_t cache_bytes;     /* that it may keep more chunks in; see source_allow_cache */
    const Selection *wanted; /* all that will be read of it, or NULL for everything */
    Source *decoder;         /* the source that decodes for it, if that is another */
    atomic_llong chunks_decoded;
    bool is_coded;                /* see source_is_coded */
    atomic_llong chunks_expanded; /* by an engine, from what this very source handed out */
};

/* Borrows the name's label. `input` is its file, which this takes over, if that is open already; or
 * else NULL. Likewise `matches` are a pattern's files, if they are listed already. A lone file
 * with join= is a pattern that matches itself. */
Source *source_open(const ArrayName *name, Input *input, StringList *matches, Error *error);

/* Sets `format` to that of the one file that is named, or to NULL unless it has variables. */
bool source_dataset_format(const ArrayName *name, const DatasetFormat **format, Error *error);

/* Whether the path is a folder that holds arrays, and so has no Input. */
bool source_is_store(const char *path);

/* The shape that the user sees. */
Shape source_shape(const Source *source);

/* From the axes that the user sees to the stored ones, or the reverse. */
IndexMap source_storage_map(const Source *source);

/* The stored axis for one that the user sees, or the reverse. */
int source_stored_axis(const Source *source, int axis);

/* The place near `position` at which to cut a stored axis: between files if that is within `reach`,
 * and else between chunks. It may lie past the end. */
int64_t source_seam(const Source *source, int axis, int64_t position, int64_t reach);

/* The end of the rows from `row` on that have one packing. It is 0 unless the source has
 * `read_packed` for all its rows, in any order. */
int64_t source_packing_end(const Source *source, int64_t row);

/* Source.pitch, or the strides of its own shape if it is no view. */
void source_pitches(const Source *source, int64_t pitch[MAX_RANK]);

/* Lists the stored axes of more than one element, the fastest in storage first. Returns how many.
 */
int source_fast_axes(const Source *source, int axis[MAX_RANK]);

/* The smallest box that is worth reading: cutting it in n takes about n times as long. */
Shape source_grain(const Source *source);

/* The source that decodes its chunks, which may be itself. */
Source *source_decoder(Source *source);

/* For what source_open gave: warns if its slice takes anything that lacks values. Fails as
 * warnings_add does. `is_read` is as in ShortArray. */
bool source_warn_of_shortfalls(Source *source, bool is_read, Warnings *warnings, Error *error);

/* Not while it is being read. */
void source_allow_cache(Source *source, int64_t bytes);

/* Since the last call; each time counts if a chunk is decoded again. */
int64_t source_count_decoded(Source *source);

int source_element_size(const Source *source);

/* Fills `data` densely with `box`, given in stored axes. Threads may call it at once unless the
 * source is sequential. At the end of a stream of unknown length, it shortens the box's first
 * axis, possibly to 0. */
bool source_read(Source *source, Box *box, void *data, Error *error);

/* Whether its chunks are runs of the array, such as frames, and can mostly be had as bitshuffle and
 * LZ4 store them. */
bool source_is_coded(const Source *source);

/* If the box is exactly one such chunk, with its elements in their stored order, reads that and
 * returns its length. Otherwise, or if it exceeds `capacity`, returns 0 and explains nothing.
 * Threads may call it at once. */
int64_t source_get_coded(Source *source, const Box *box, uint8_t *buffer, int64_t capacity);

/* Tells the temporaries behind a source that this box, in the axes that the user sees, will be
 * read. Every source that can have one behind it passes this on. */
void source_expect(Source *source, const Box *box);

/* Whether the source is a temporary, or shows one at even strides along its stored axes. If so,
 * says where its elements lie; the buffer is NULL unless the temporary has a remote one. */
bool source_place(const Source *source, Placement *placement);

/* Copies a sequential source, which must be unread, to a temporary file, so that its shape is
 * known and it can be read in any order. Does nothing to other sources. */
bool source_spool(Source *source, Error *error);

/* Spools a stream whose length is unknown, and does nothing to any other source. */
bool source_learn_length(Source *source, Error *error);

/* For a stream of unknown length that must have the shape of `other`: takes that length for its
 * own, to be checked as it is read. Spools it if that is not simply the first extent. */
bool source_assume_shape(Source *source, const Source *other, Error *error);

/* After the last read: fails if the data was longer than declared, damaged or changed. */
bool source_finish(Source *source, Error *error);

/* Makes a read that is waiting for a pipe fail soon. Any thread may call it. */
void source_cancel(Source *source);

/* Accepts NULL. */
void source_close(Source *source);

#endif
