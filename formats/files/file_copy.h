/* Carries a file's contents and properties over to the one that will take its place. */
#ifndef FORMATS_FILES_FILE_COPY_H
#define FORMATS_FILES_FILE_COPY_H

#include <stdbool.h>
#include <sys/stat.h>

/* Into an empty file. Holes stay holes, and blocks are shared where the file system can do that.
 * Sets errno if it fails. */
bool file_copy_contents(int from, int to);

/* The owner, ACL and mode of `path`, whose status is `old`, as far as that is allowed: only root
 * may give a file away, and some file systems have no modes. */
void file_copy_permissions(const char *path, const struct stat *old, int to);

/* The extended attributes that are named user.*, as far as the file system takes them. */
void file_copy_user_attributes(int from, int to);

#endif
