/* What the fuzz targets share. A target's input is some bytes that make choices, then the text or
 * file under test; seeds.py writes the same layouts. */
#ifndef TESTS_FUZZ_SUPPORT_H
#define TESTS_FUZZ_SUPPORT_H

#include "formats/source.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

_Noreturn void report_broken(const char *condition, const char *file, int line);

/* An assert that no flag turns off. */
#define require(condition) ((condition) ? (void)0 : report_broken(#condition, __FILE__, __LINE__))

/* A refusal must say something, and blame the input rather than gpuproc or the machine. */
void require_refusal(const Error *error);

/* The part of the input that is left. */
typedef struct {
    const uint8_t *data;
    size_t size;
} Bytes;

/* A little-endian number of up to 4 bytes, with zeros for those that are missing. */
uint32_t take_number(Bytes *bytes, int size);

/* Uses one byte to choose among `count`. */
int take_choice(Bytes *bytes, int count);

/* Any type but DTYPE_NONE. */
DType take_dtype(Bytes *bytes);

/* The text up to a zero byte or the end, in a block of just its size, which the caller frees. */
char *take_text(Bytes *bytes);

/* malloc that aborts if it fails. */
void *must_allocate(size_t bytes);

enum { MOST_PIPED_BYTES = 1 << 15 };

/* A file in memory that holds the data, or a pipe if that is asked for and the data fits. */
Input *input_holding(const void *data, size_t bytes, bool piped);

/* The source of raw data in such a file. Where `layout` has an unknown extent, others must not be
 * 0. */
Source *source_holding(const Source *layout, const void *data, size_t bytes, bool piped);

/* Varied bytes that are the same on every call. */
enum { SAMPLE_BYTES = 1 << 17 };
const uint8_t *sample_bytes(void);

#endif
