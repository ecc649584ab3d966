/* Whole folders. */
#ifndef FORMATS_FILES_FOLDERS_H
#define FORMATS_FILES_FOLDERS_H

#include "core/error.h"
#include "core/string_list.h"

/* Adds the names in it, sorted by their bytes, without "." and "..". */
bool folder_list(const char *path, StringList *names, Error *error);

#endif
