/* Writes boxes of a dense array into a region of a file, from many threads at once. */
#ifndef FORMATS_FLAT_REGION_WRITER_H
#define FORMATS_FLAT_REGION_WRITER_H

#include "formats/files/staged_file.h"
#include "formats/sink.h"

/* The threads worth having write, of those that the job has. */
int region_writers(const OutputOptions *options);

typedef struct RegionWriter RegionWriter;

/* The array starts at `offset` in `file`, which is borrowed. If its size is known and there are
 * several `writers`, or it is large and on tmpfs, its space is allocated in the background from now
 * on. */
RegionWriter *region_writer_open(const StagedFile *file, int64_t offset, const Result *result,
                                 int writers, Error *error);

/* The value for Sink.only_copies. */
bool region_writer_only_copies(const RegionWriter *writer, const OutputOptions *options);

bool region_writer_put(RegionWriter *writer, const WriteRequest *request, Error *error);

/* The extent of the first axis that boxes have reached. */
int64_t region_writer_rows(RegionWriter *writer);

/* Call it before the file's commit, since allocating in the background changes the file's time.
 * Accepts NULL. */
void region_writer_close(RegionWriter *writer);

#endif
