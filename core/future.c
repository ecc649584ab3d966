#include "core/future.h"

#include "core/thread.h"

static void *run(void *argument)
{
    Future *future = argument;
    bool succeeded = future->function(future->argument, &future->error);
    pthread_mutex_lock(&future->lock);
    future->succeeded = succeeded;
    future->is_done = true;
    pthread_cond_broadcast(&future->ended);
    pthread_mutex_unlock(&future->lock);
    return NULL;
}

void future_start(Future *future, FutureFunction *function, void *argument, bool in_background)
{
    *future = (Future){.function = function, .argument = argument};
    pthread_mutex_init(&future->lock, NULL);
    pthread_cond_init(&future->ended, NULL);
    future->has_thread = in_background && thread_start(&future->thread, run, future);
    if (!future->has_thread)
        run(future);
}

bool future_is_done(Future *future)
{
    pthread_mutex_lock(&future->lock);
    bool is_done = future->is_done;
    pthread_mutex_unlock(&future->lock);
    return is_done;
}

bool future_wait(Future *future, Error *error)
{
    pthread_mutex_lock(&future->lock);
    while (!future->is_done)
        pthread_cond_wait(&future->ended, &future->lock);
    pthread_mutex_unlock(&future->lock);
    if (!future->succeeded)
        *error = future->error;
    return future->succeeded;
}

void future_close(Future *future)
{
    if (!future->function)
        return;
    if (future->has_thread)
        pthread_join(future->thread, NULL);
    pthread_cond_destroy(&future->ended);
    pthread_mutex_destroy(&future->lock);
    future->function = NULL;
}
