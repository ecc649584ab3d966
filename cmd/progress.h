/* A progress bar on standard error. Off a terminal it is a line every few seconds. */
#ifndef CMD_PROGRESS_H
#define CMD_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

/* All zeros shows nothing. */
typedef struct {
    bool enabled;
    bool insisted;
    bool on_terminal;
    bool drawn;
    double started;
    double next_draw;
    int64_t bytes;
} Progress;

/* Unless `insisted`, the bar waits to see whether the job is a long one, and is erased at its end.
 */
Progress progress_begin(bool insisted);

/* `fraction` is negative if it is unknown. */
void progress_update(Progress *progress, double fraction, int64_t bytes);

void progress_end(Progress *progress, bool succeeded);

#endif
