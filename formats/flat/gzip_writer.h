/* Writes gzip from pieces that are compressed independently, and so on many threads. */
#ifndef FORMATS_FLAT_GZIP_WRITER_H
#define FORMATS_FLAT_GZIP_WRITER_H

#include "core/text.h"

#include <stdint.h>

/* What zlib allocates while it compresses a piece. */
enum { GZIP_CODER_BYTES = 300 << 10 };

/* The checksum and length of the data in a member so far. */
typedef struct {
    uint32_t checksum;
    int64_t length;
} GzipTotals;

/* Each of these adds to `out`, and marks it failed if memory runs out. */
void gzip_add_header(Text *out);
void gzip_add_trailer(Text *out, GzipTotals totals);

/* Compresses a piece of at most 2 GiB, and returns its totals. At level 0 the output's length
 * depends only on the input's. */
GzipTotals gzip_add_piece(Text *out, const void *data, int64_t bytes, int level);

/* The totals of `first` followed by `second`. */
GzipTotals gzip_join(GzipTotals first, GzipTotals second);

#endif
