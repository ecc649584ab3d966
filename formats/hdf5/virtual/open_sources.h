/* Weighs the files and datasets that a virtual dataset holds open. HDF5 opens each when it is first
 * read, and closes none before the virtual dataset. */
#ifndef FORMATS_HDF5_OPEN_SOURCES_H
#define FORMATS_HDF5_OPEN_SOURCES_H

#include "formats/hdf5/virtual/mappings.h"

/* An open dataset weighs 1, and takes at most about so many bytes. */
enum { OPEN_DATASET_BYTES = 160 << 10, OPEN_FILE_WEIGHT = 3 };

typedef struct {
    Rows rows; /* that may come from it */
    int weight;
    bool is_open;
} OpenSource;

/* All zeros is an empty one. */
typedef struct {
    OpenSource *item;
    int count;
    int64_t weight; /* of them all */
    int last_file;  /* its place among the items */
    uint64_t last_address;
} OpenSources;

/* Adds the dataset at an address in a new file or in the last one; or, if it is the last dataset
 * again, more rows to that. False if memory ran out. */
bool open_sources_add(OpenSources *sources, Rows rows, bool is_new_file, uint64_t address);

/* The most weight that any one row needs, or -1 if memory ran out. */
int64_t open_sources_crowd(const OpenSources *sources);

/* How much weight every step-th of these rows needs; or, with `and_open`, would leave open. */
int64_t open_sources_needed(const OpenSources *sources, Rows rows, int64_t step, bool and_open);

void open_sources_note_read(OpenSources *sources, Rows rows, int64_t step);
void open_sources_note_closed(OpenSources *sources);
void open_sources_free(OpenSources *sources);

#endif
