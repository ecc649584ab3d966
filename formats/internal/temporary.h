/* An array that one stage of a job writes and later ones read. It has no storage until it is about
 * to be written, and gives that up after its last reader. */
#ifndef FORMATS_TEMPORARY_H
#define FORMATS_TEMPORARY_H

#include "core/sizes.h"
#include "formats/sink.h"
#include "formats/source.h"

/* Larger chunks would be no faster to write and read. */
#define TEMPORARY_CHUNK_BYTES (128 * KIB)

typedef struct {
    Source source;            /* has nothing to close */
    Sink sink;                /* likewise, and needs no commit */
    int64_t origin[MAX_RANK]; /* of the sink's array in the source's */
    bool is_expected;
    Box expected;    /* holds all that source_expect has named */
    Source *storage; /* unless the sink has a remote buffer */
    int64_t memory;  /* the bytes that its storage holds there */
} Temporary;

void temporary_init(Temporary *temporary, const char *label, DType dtype, const Shape *shape);

/* Before it is allocated: has it stored chunk by chunk, unless their rank is 0, so that boxes of
 * very different shapes can be written and read in long runs. Only the sink tells of them. */
void temporary_set_chunks(Temporary *temporary, Shape chunks);

/* Whether the source reads it, in any way. */
bool temporary_lies_behind(const Temporary *temporary, Source *source);

void temporary_expect_nothing(Temporary *temporary);

/* If nothing is expected, at most one element. */
Box temporary_expected(const Temporary *temporary);

/* Makes the sink, of one without chunks, take only this box. Nothing else can then be read. */
void temporary_narrow(Temporary *temporary, const Box *box);

int64_t temporary_bytes(const Temporary *temporary);

/* In memory if it takes at most `room` bytes, and else in TMPDIR. */
bool temporary_allocate(Temporary *temporary, int64_t room, Error *error);

/* What source_place counts from, if its storage is in memory; else NULL. */
const void *temporary_memory(const Temporary *temporary);

/* In place of temporary_allocate, for one without chunks: takes over a buffer of temporary_bytes.
 */
void temporary_adopt(Temporary *temporary, RemoteBuffer *buffer);

/* Does nothing to one that has no storage. */
void temporary_release(Temporary *temporary);

#endif
