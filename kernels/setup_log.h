/* Where an engine's time goes before it can run steps, for -v and --trace. */
#ifndef KERNELS_SETUP_LOG_H
#define KERNELS_SETUP_LOG_H

#include <pthread.h>

/* On clock_seconds. Empty if the stage had nothing to do. */
typedef struct {
    double start, end;
} Interval;

enum { MAX_SETUP_STEPS = 64 };

typedef struct {
    char name[64]; /* such as "compile multiply"; it needs no escaping */
    Interval time;
} SetupStep;

/* Threads may use it at once. */
typedef struct {
    pthread_mutex_t lock;
    SetupStep step[MAX_SETUP_STEPS];
    int steps;
} SetupLog;

void setup_log_init(SetupLog *log);

/* Notes what has gone on from `start` until now, unless the log is full. */
void setup_log_add(SetupLog *log, double start, const char *action, const char *subject);

/* Empties the log into `steps`, and returns their number. */
int setup_log_take(SetupLog *log, SetupStep steps[MAX_SETUP_STEPS]);

void setup_log_free(SetupLog *log);

#endif
