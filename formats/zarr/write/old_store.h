/* What lies where a store is to be written. */
#ifndef FORMATS_ZARR_WRITE_OLD_STORE_H
#define FORMATS_ZARR_WRITE_OLD_STORE_H

#include "formats/zarr/write/store.h"

/* Fails with ERROR_CANNOT_CREATE unless the results may replace it, or be added to it. In the
 * second case it fills in the store's `old`, `dropped` and `version`, and adds the arrays that
 * stay. */
bool old_store_examine(OutputStore *store, const NewSink *wanted, Error *error);

#endif
