/* Writes coordinates. They are not compressed, so that their pieces may come in any order. */
#ifndef FORMATS_ZARR_WRITE_COORDINATES_H
#define FORMATS_ZARR_WRITE_COORDINATES_H

#include "formats/zarr/write/store.h"

enum { STRINGS_IN_CHUNK = 1 << 12 };

/* An array with chunks of whole rows, which is not yet among the store's. DTYPE_NONE means text. */
OutputNode *zarr_plain_array_create(OutputStore *store, const char *path, DType dtype,
                                    const Shape *shape, Error *error);

/* Such an array of one axis and of the original's type, under a name that no node can have. */
OutputNode *zarr_coordinates_create(OutputStore *store, const Variable *original, int64_t length,
                                    Error *error);

/* Moves it to its path, gives it metadata, and adds it to the store. */
bool zarr_coordinates_place(OutputStore *store, ZarrNode *coordinates, const char *path,
                            Error *error);

/* Deletes the files of any that were not placed. */
bool zarr_coordinates_discard(const OutputStore *store, Error *error);

/* Adds a string to a chunk, after its length. Bytes that are not UTF-8 are read as Latin-1. */
void zarr_add_string(Text *chunk, const char *string);

/* As DatasetFormat.write_numbers, write_strings and close_variable, for an OutputNode. */
bool zarr_write_numbers(Variable *variable, int64_t first, int64_t count, const void *elements,
                        Error *error);
bool zarr_write_strings(Variable *variable, int64_t first, int64_t count, const char *strings,
                        Error *error);
void zarr_forget_strings(Variable *variable);

#endif
