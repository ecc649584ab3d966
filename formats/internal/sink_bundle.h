/* Several sinks of one shape as one, so that a pass can write them all. The data of a box holds
 * each one's elements in turn. */
#ifndef FORMATS_INTERNAL_SINK_BUNDLE_H
#define FORMATS_INTERNAL_SINK_BUNDLE_H

#include "formats/sink.h"

typedef struct {
    Sink sink; /* has the widest type, and needs no commit */
    int members;
    Sink *const *member;
    const DType *dtype;
    int lead;           /* the first member that is sequential, or `members` */
    WriteRequest spare; /* for the others that are */
} SinkBundle;

/* Borrows the members, and the list of their types. Close its sink to free it. */
Sink *sink_bundle_init(SinkBundle *bundle, Sink *const *member, const DType *dtype, int members);

/* Where a member's elements start in the data, in bytes for each element of the box. With `number`
 * equal to `members`, where they all end. The widest come first, so all are aligned. */
int sink_bundle_offset(const DType *dtype, int members, int number);

#endif
