/* Puts the blocks of a job's parts into an output without decoding them. */
#ifndef FORMATS_HDF5_MERGED_BLOCKS_H
#define FORMATS_HDF5_MERGED_BLOCKS_H

#include "formats/hdf5/write/output_file.h"
#include "formats/parts/parts.h"

/* Makes `creation` that of a virtual dataset over the result's blocks, which it names by their
 * paths from the output's folder. */
bool h5_link_blocks(hid_t creation, const H5Output *output, const Result *result, Error *error);

/* Sets `suit` if the output's dataset can take every block's chunks as they are stored. */
bool h5_check_blocks(const H5Output *output, const Parts *parts, bool *suit, Error *error);

/* Copies the stored chunks of one block, once h5_check_blocks has found that they suit. */
bool h5_copy_block(const H5Output *output, const Parts *parts, int number, Error *error);

#endif
