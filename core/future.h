/* A call that may run on a thread of its own, and whose result any thread can wait for. */
#ifndef CORE_FUTURE_H
#define CORE_FUTURE_H

#include "core/error.h"

#include <pthread.h>

typedef bool FutureFunction(void *argument, Error *error);

/* All zeros has not been started. Only future_close accepts that. */
typedef struct {
    FutureFunction *function; /* NULL until it is started */
    void *argument;
    pthread_t thread;
    bool has_thread;
    pthread_mutex_t lock;
    pthread_cond_t ended;
    bool is_done, succeeded;
    Error error;
} Future;

/* Makes the call in the background; or before returning, if that is not wanted or the system has no
 * thread to spare. */
void future_start(Future *future, FutureFunction *function, void *argument, bool in_background);

bool future_is_done(Future *future);

/* Gives the call's result, as often as it is asked. */
bool future_wait(Future *future, Error *error);

/* Waits for the call. No other thread may be using the future. */
void future_close(Future *future);

#endif
