/* Bytes that the host cannot address, such as those in a device's memory. */
#ifndef CORE_REMOTE_BUFFER_H
#define CORE_REMOTE_BUFFER_H

#include "core/shape.h"

typedef struct RemoteBuffer RemoteBuffer;

struct RemoteBuffer {
    /* Writes the runs from dense `data`, or reads them to it, and waits until that is done. Threads
     * may call it at once. */
    bool (*transfer)(RemoteBuffer *buffer, const Runs *runs, int element_size, void *data,
                     bool writes, Error *error);
    void (*release)(RemoteBuffer *buffer);
    int64_t bytes;
};

/* Where an array's elements lie in such a buffer. The numbers count elements, and a stride may be 0
 * or negative. */
typedef struct {
    RemoteBuffer *buffer;
    int64_t first;
    int64_t stride[MAX_RANK];
} Placement;

#endif
