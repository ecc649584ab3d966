/* Makes one call fail in gpuproc-faulty, which is gpuproc linked with this folder.
 *
 * GPUPROC_FAULT=write:17 picks the 17th call of that kind, and write:17+ all later ones too. Each
 * call that is failed adds its name to the file GPUPROC_FAULT_LOG. */
#ifndef TESTS_FAULTS_FAULT_H
#define TESTS_FAULTS_FAULT_H

#include <stdbool.h>

/* Whether calls of this kind are the ones being counted. */
bool fault_watches(const char *kind);

/* Counts a call. If it is to fail, sets errno to `cause` and returns true. */
bool fault_strikes(const char *kind, const char *function, int cause);

/* Defines what the project's own calls of `function` reach; the Makefile tells the linker. */
#define WRAP(type, function, parameters, arguments, strikes, failure) \
    type __real_##function parameters;                                \
    type __wrap_##function parameters                                 \
    {                                                                 \
        return (strikes) ? (failure) : __real_##function arguments;   \
    }

#endif
