/* Puts the files of a pattern in the order of the coordinate that they are joined along. */
#ifndef FORMATS_METADATA_FILE_ORDER_H
#define FORMATS_METADATA_FILE_ORDER_H

#include "formats/metadata/metadata.h"

/* Fills `order` with the files' numbers, so that the coordinate rises, or falls if it does so
 * within them. Fails with ERROR_DATA, naming the files, if they overlap; and as coordinates_scan
 * does. */
bool file_order_find(const Dimension *joined, int64_t memory, int *order, Error *error);

#endif
