/* Counts the files that a virtual dataset holds open. HDF5 opens each when it is first read, and
 * closes none before the dataset. */
#ifndef FORMATS_HDF5_OPEN_SOURCES_H
#define FORMATS_HDF5_OPEN_SOURCES_H

#include "formats/hdf5/mappings.h"

typedef struct {
    Rows rows; /* that may come from it */
    bool is_open;
} SourceFile;

/* All zeros is an empty one. */
typedef struct {
    SourceFile *file;
    int count;
} OpenSources;

/* Adds a file, or more rows to the last one. False if memory ran out. */
bool open_sources_add(OpenSources *sources, Rows rows, bool is_new_file);

/* The most files that any one row needs, or -1 if memory ran out. */
int64_t open_sources_crowd(const OpenSources *sources);

/* How many files every step-th of these rows needs; or, with `and_open`, would leave open. */
int64_t open_sources_needed(const OpenSources *sources, Rows rows, int64_t step, bool and_open);

void open_sources_note_read(OpenSources *sources, Rows rows, int64_t step);
void open_sources_note_closed(OpenSources *sources);
void open_sources_free(OpenSources *sources);

#endif
