/* Deletes folders. */
#ifndef CORE_TREE_H
#define CORE_TREE_H

#include <stdbool.h>

/* Deletes a file, or a folder and all in it, at a path from the open `folder` or AT_FDCWD. Follows
 * no links. Returns whether it is gone. A signal handler may call it. */
bool tree_remove(int folder, const char *path);

#endif
