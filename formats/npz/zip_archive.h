/* The directory of a zip archive, through libzip, which is loaded when the first one is opened. */
#ifndef FORMATS_NPZ_ZIP_ARCHIVE_H
#define FORMATS_NPZ_ZIP_ARCHIVE_H

#include "core/library.h"
#include "formats/files/input.h"

/* libzip holds the whole directory, in a few times its size. */
enum { ZIP_MOST_DIRECTORY_BYTES = 8 << 20 };

const Library *zip_library(void);

typedef struct ZipArchive ZipArchive;

typedef struct {
    int64_t offset, stored_bytes; /* in the file */
    int64_t bytes;
    uint32_t checksum; /* CRC-32 of those */
    bool is_deflated;
} ZipMember;

/* Borrows the input, which must be a plain file. Fails with ERROR_DATA if the directory is damaged
 * or over the limit, and with ERROR_UNAVAILABLE without the library. */
ZipArchive *zip_archive_open(const Input *input, const char *label, Error *error);

int64_t zip_archive_count(const ZipArchive *archive);

/* A member's name in UTF-8, which the archive owns; NULL if memory ran out. */
const char *zip_archive_name(ZipArchive *archive, int64_t index);

/* Fails with ERROR_DATA unless the member lies within the file, and is stored or deflated. */
bool zip_archive_locate(ZipArchive *archive, int64_t index, ZipMember *member, const char *label,
                        Error *error);

/* Accepts NULL. */
void zip_archive_close(ZipArchive *archive);

#endif
