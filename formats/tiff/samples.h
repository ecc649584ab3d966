/* The codecs that turn a strip or tile into elements: predictors, and samples of odd widths. */
#ifndef FORMATS_TIFF_SAMPLES_H
#define FORMATS_TIFF_SAMPLES_H

#include "formats/codecs/codec.h"
#include "formats/tiff/page.h"

typedef struct {
    PageLayout layout;
    bool is_big_endian;
} Samples;

/* Fills an empty chain, which borrows `samples`, for pages that have passed compression_check. It
 * starts from the stored bytes, or from what compression_undo gives if libtiff must undo them. Sets
 * `swapped` if the elements come out big-endian. */
bool samples_chain(const Samples *samples, const char *label, CodecChain *chain, bool *swapped,
                   Error *error);

#endif
