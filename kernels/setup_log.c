#include "kernels/setup_log.h"

#include "core/machine.h"

#include <stdio.h>
#include <string.h>

void setup_log_init(SetupLog *log)
{
    pthread_mutex_init(&log->lock, NULL);
    log->steps = 0;
}

void setup_log_add(SetupLog *log, double start, const char *action, const char *subject)
{
    SetupStep step = {.time = {start, clock_seconds()}};
    snprintf(step.name, sizeof step.name, "%s %s", action, subject);
    pthread_mutex_lock(&log->lock);
    if (log->steps < MAX_SETUP_STEPS)
        log->step[log->steps++] = step;
    pthread_mutex_unlock(&log->lock);
}

int setup_log_take(SetupLog *log, SetupStep steps[MAX_SETUP_STEPS])
{
    pthread_mutex_lock(&log->lock);
    int count = log->steps;
    memcpy(steps, log->step, (size_t)count * sizeof *steps);
    log->steps = 0;
    pthread_mutex_unlock(&log->lock);
    return count;
}

void setup_log_free(SetupLog *log)
{
    pthread_mutex_destroy(&log->lock);
}
