/* Temporary files to delete if a signal ends the process. */
#ifndef FORMATS_LEFTOVERS_H
#define FORMATS_LEFTOVERS_H

/* `path` must stay valid until leftovers_forget is given the same pointer. */
void leftovers_add(const char *path);
void leftovers_forget(const char *path);

#endif
