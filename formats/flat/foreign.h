/* Formats that gpuproc cannot read, and what to do about them. */
#ifndef FORMATS_FLAT_FOREIGN_H
#define FORMATS_FLAT_FOREIGN_H

#include <stdbool.h>
#include <stdint.h>

/* A sentence such as "is an MRC image; ...", for a file that starts with the `length` bytes of
 * `head`; or NULL if it is of no known binary format. */
const char *foreign_file_advice(const char *head, int64_t length);

/* Whether a file's first 16 bytes, or more, may begin a format that only later bytes settle. */
bool foreign_file_needs_more(const char *head, int64_t length);

/* Whether such a file holds named arrays, to which a user might mean to add one. */
bool foreign_file_has_variables(const char *head, int64_t length);

/* Whether the bytes begin with a gzip header, by more than its signature. It takes 18 to tell. */
bool foreign_file_is_gzip(const char *head, int64_t length);

/* Whether the bytes are lines or columns of text with digits in them. */
bool foreign_file_is_table(const char *head, int64_t length);

#endif
