/* How signals end the process: without leaving temporary files, and a crash with a message. */
#ifndef CORE_SIGNALS_H
#define CORE_SIGNALS_H

#include <stdbool.h>
#include <stdint.h>

enum { MOST_DOOMED_FILES = 260 };

/* Call it once, before there are threads. A signal that was ignored stays so, except SIGPIPE. */
void signals_install(void);

/* Has the file or folder deleted if a signal ends the process. `path` must stay valid until
 * signals_spare is given the same pointer. */
void signals_delete(const char *path);
void signals_spare(const char *path);

/* Never returns if a signal has begun to delete those, so that the caller neither adds to them nor
 * reports their loss. signals_spare and signals_hold do this too. */
void signals_give_way(void);

/* While they are held, signals that would end the process wait. One thread sets and clears it. */
void signals_hold(bool hold);

/* Until it is called with NULL, a crash on this thread means that the file of that label, which is
 * borrowed, has led the HDF5 library astray. */
void signals_blame_file(const char *label);

/* From now on such a crash is put down to a failed read or write, which newer releases of that
 * library may not survive. */
void signals_blame_disk(void);

/* Ends the process, blaming that file, if this thread computes for so long before it passes the
 * result to signals_end_watch. Waiting does not count. Only one watch may run at a time. */
int signals_watch(int64_t seconds);
void signals_end_watch(int watch);

#endif
