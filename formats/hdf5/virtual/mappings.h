/* Which elements of a virtual dataset come from which elements of its sources. */
#ifndef FORMATS_HDF5_MAPPINGS_H
#define FORMATS_HDF5_MAPPINGS_H

#include "core/shape.h"
#include "formats/hdf5/library/library.h"
#include "formats/hdf5/outline/mapping_block.h"

/* A range along the first axis; both ends belong to it. */
typedef struct {
    int64_t first, last;
} Rows;

#define ALL_ROWS ((Rows){0, INT64_MAX})
#define NO_ROWS ((Rows){INT64_MAX, -1})

enum { MAX_VIRTUAL_DEPTH = 16 };

void rows_widen(Rows *rows, Rows more);

/* One source of one mapping among a dataset's creation properties, or of an outline. */
typedef struct {
    hid_t creation;
    size_t index;
    int block;                    /* within a numbered series; negative for any other mapping */
    const char *file_name, *name; /* with that number in them */
    const StatedMapping *stated;  /* of an outline, in place of `creation` and `index`; else NULL */
} MappingEntry;

/* Visits each in order, and stops with false at the first for which `visit` is false. */
bool h5_visit_mappings(hid_t dataset, hid_t creation,
                       bool (*visit)(void *context, const MappingEntry *entry), void *context);

/* What the library's copies of so many mappings take, beyond the fixed overhead. */
int64_t mappings_memory(int64_t count);

/* Sets `fill`, which starts as zeros, to the fill value among the creation properties. */
bool h5_read_fill(hid_t creation, hid_t type, void *fill);

/* A dataset, and those of its sources that have filters or a misfit somewhere beneath them. */
typedef struct Mapping Mapping;
struct Mapping {
    Shape *chunks;       /* NULL unless it is chunked and has filters */
    bool index_is_sound; /* for h5_check_absence */
    Mapping *sources, *next;

    /* For a source only. */
    char *path, *name;
    hid_t from, to;  /* equally many elements, of the source and of the virtual dataset */
    Rows rows;       /* of `to` */
    Shape *readable; /* the part of `from` that fits the source; NULL if all does, zeros if none */
};

/* Sets `from`, `to` and `rows`. A selection without an end is cut to what the source holds. */
void mapping_select(Mapping *mapping, const MappingEntry *entry, hid_t source);

/* Frees what the mapping holds. Accepts one that is all zeros. */
void mapping_clear(Mapping *mapping);

#endif
