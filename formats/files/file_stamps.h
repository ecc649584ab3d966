/* The paths, sizes and times of files, by which a change to any of them shows. */
#ifndef FORMATS_FILES_FILE_STAMPS_H
#define FORMATS_FILES_FILE_STAMPS_H

#include "core/digest.h"
#include "core/error.h"
#include "core/string_list.h"

#include <sys/stat.h>
#include <time.h>

/* All zeros is that of no files. */
typedef struct {
    Digest digest;
    Digest contents; /* of folders */
    struct timespec newest;
    bool has_stream; /* a pipe or device, of whose contents a stamp says nothing */
    bool has_output;
    int failure; /* an errno, if a file could not be looked at for an I/O error */
    int absence; /* the same, for any reason; such a file also counts as a stream */
} FileStamps;

/* "-" is standard input. `outputs` has the paths of the job's outputs, or is NULL. */
void stamps_add(FileStamps *stamps, const char *path, const StringList *outputs);

void stamps_add_all(FileStamps *stamps, const StringList *paths, const StringList *outputs);

/* Here a path that ends in a slash stands for a folder and all that it holds, whose own time does
 * not show a file rewritten in place. */
void stamps_add_holders(FileStamps *stamps, const StringList *paths);

/* The same without another look into the folders, for paths whose stamps are `seen`. */
void stamps_add_seen(FileStamps *stamps, const StringList *paths, const FileStamps *seen,
                     const StringList *outputs);

/* With the contents. */
Digest stamps_digest(const FileStamps *stamps);
bool stamps_agree(const FileStamps *a, const FileStamps *b);

/* stat that fails with ERROR_NOT_FOUND, or ERROR_IO if the disk is at fault. */
bool file_look_at(const char *path, struct stat *seen, Error *error);

/* These fail with ERROR_DATA unless each file is still as it was `seen`. */
bool file_check_unchanged(const char *path, const struct stat *seen, Error *error);
bool files_check_unchanged(const StringList *paths, const struct stat *seen, Error *error);

bool time_is_before(struct timespec a, struct timespec b);

#endif
