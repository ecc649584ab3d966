/* Formats that gpuproc cannot read, and how to convert them. */
#ifndef FORMATS_FOREIGN_H
#define FORMATS_FOREIGN_H

#include <stdint.h>

/* A sentence such as "is a TIFF image; ...", for a file that starts with the `length` bytes of
 * `head`; or NULL if it is of no known kind. */
const char *foreign_file_advice(const char *head, int64_t length);

/* The same for a folder. */
const char *foreign_folder_advice(const char *path);

#endif
