/* Threads whose stack does not depend on the C library's default or on ulimit. */
#ifndef CORE_THREAD_H
#define CORE_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/* False if the system refuses another. */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

#endif
