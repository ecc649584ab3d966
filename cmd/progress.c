#include "cmd/progress.h"

#include "core/machine.h"
#include "core/number.h"

#include <math.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define QUIET_SECONDS 1.0
#define TERMINAL_SECONDS 0.1
#define LOG_SECONDS 5.0

enum { BAR_WIDTH = 24, LINE_CAPACITY = 128 };

Progress progress_begin(bool insisted)
{
    double now = clock_seconds();
    return (Progress){.enabled = true,
                      .insisted = insisted,
                      .on_terminal = isatty(STDERR_FILENO),
                      .started = now,
                      .next_draw = now + (insisted ? 0 : QUIET_SECONDS)};
}

static void draw(Progress *progress, double fraction, double now)
{
    static const char FULL[BAR_WIDTH + 1] = "########################";
    double seconds = fmax(now - progress->started, 1e-6);
    SizeText rate = size_text((int64_t)((double)progress->bytes / seconds));
    char line[LINE_CAPACITY];
    if (fraction < 0) {
        snprintf(line, sizeof line, "%s, %s/s", size_text(progress->bytes).text, rate.text);
    } else {
        int used = snprintf(line, sizeof line, "%3d%% [%-*.*s] %s/s", (int)(100 * fraction),
                            BAR_WIDTH, (int)(BAR_WIDTH * fraction), FULL, rate.text);
        int left = (int)fmin(seconds * (1 - fraction) / fmax(fraction, 1e-9), 1e9);
        if (fraction >= 0.01 && fraction < 1)
            snprintf(line + used, sizeof line - (size_t)used, ", %d:%02d left", left / 60,
                     left % 60);
    }
    /* A line that wraps could not be drawn over. */
    struct winsize size;
    int width = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col - 1
                                                                            : LINE_CAPACITY;
    if (progress->on_terminal)
        fprintf(stderr, "\r%.*s\033[K", width, line);
    else
        fprintf(stderr, "gpuproc: %s\n", line);
    progress->drawn = true;
}

void progress_update(Progress *progress, double fraction, int64_t bytes)
{
    progress->bytes = bytes;
    if (!progress->enabled)
        return;
    double now = clock_seconds();
    if (now < progress->next_draw || fraction >= 1)
        return;
    progress->next_draw = now + (progress->on_terminal ? TERMINAL_SECONDS : LOG_SECONDS);
    draw(progress, fraction, now);
}

void progress_end(Progress *progress, bool succeeded)
{
    bool stays = progress->insisted && succeeded;
    if (stays)
        draw(progress, 1, clock_seconds());
    if (progress->drawn && progress->on_terminal)
        fputs(stays ? "\n" : "\r\033[K", stderr);
}
