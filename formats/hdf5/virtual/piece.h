/* Moves evenly spaced elements of a source to evenly spaced places, in a virtual dataset's type. */
#ifndef FORMATS_HDF5_PIECE_H
#define FORMATS_HDF5_PIECE_H

#include "formats/source.h"

/* What is not read in place passes through a buffer of so many bytes, or of one chunk. */
enum { PIECE_BUFFER_BYTES = 64 << 10 };

typedef struct {
    Selection from;
    int64_t stride[MAX_RANK]; /* between the places, along each axis of the source */
} Piece;

typedef struct {
    bool (*read)(void *context, const Selection *selection, void *data, Error *error);
    void *context;
    const Shape *chunks;           /* of the source; rank 0 if it has none */
    const Source *to;              /* has the type and byte order that are wanted */
    const Source *from;            /* has those that `read` gives, if they are others; else NULL */
    bool narrows, rounds_integers; /* as in Survey */
    Source *stored;                /* what `read` reads, unless that is virtual; else NULL */
} PieceReader;

/* `data` is the place of the first element. Threads may call it at once, without the lock. */
bool piece_read(const Piece *piece, const PieceReader *reader, char *data, Error *error);

/* Where the piece reaches beyond a source of that shape, puts `fill` in its places. Returns the
 * rest, which may be empty. `data` is the place of the first element of both. */
Piece piece_fill_beyond(const Piece *piece, const Shape *shape, const void *fill, int element_size,
                        char *data);

#endif
