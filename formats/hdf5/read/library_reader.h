/* Reads a dataset through HDF5 itself, and keeps the library's caches and open files within the
 * source's memory. Call its functions with the lock held, unless they say otherwise. */
#ifndef FORMATS_HDF5_LIBRARY_READER_H
#define FORMATS_HDF5_LIBRARY_READER_H

#include "formats/hdf5/guards/guards.h"
#include "formats/source.h"

typedef struct {
    Source *source;
    hid_t file, dataset, memory_type;
    char *path; /* of the dataset */
    bool is_virtual;
    uint8_t fill[16]; /* of a virtual dataset, in the memory type; else zeros */
    Survey survey;
    /* The reader sets the rest. */
    int64_t crowd; /* the most weight of sources that one row needs; 0 if there are few in all */
    int64_t cache_bytes;
    int64_t bytes_since_opening;
} LibraryReader;

/* Replaces `dataset`, since the size of the library's chunk cache is fixed when one is opened. */
bool library_reader_reopen(LibraryReader *self, int64_t cache_bytes, Error *error);

/* Sets the source's `decoding_bytes` and `standing_bytes`, once the survey is made. */
bool library_reader_state_memory(LibraryReader *self, Error *error);

/* As SourceOps.read_every. Takes the lock itself. */
bool library_reader_read(LibraryReader *self, const Box *box, const int64_t *step, void *data,
                         Error *error);

/* Frees all but the source. */
void library_reader_close(LibraryReader *self);

#endif
