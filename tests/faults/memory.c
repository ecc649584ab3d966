/* Fails the project's own allocations, and not those inside libraries. */
#include "tests/faults/fault.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/mman.h>

#define ALLOCATOR(type, function, parameters, arguments, failure) \
    WRAP(type, function, parameters, arguments, fault_strikes("memory", #function, ENOMEM), failure)

/* clang-format off */
ALLOCATOR(void *, malloc, (size_t bytes), (bytes), NULL)
ALLOCATOR(void *, calloc, (size_t count, size_t size), (count, size), NULL)
ALLOCATOR(void *, realloc, (void *old, size_t bytes), (old, bytes), NULL)
ALLOCATOR(void *, aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes), NULL)
ALLOCATOR(char *, strdup, (const char *string), (string), NULL)
ALLOCATOR(char *, strndup, (const char *string, size_t most), (string, most), NULL)
ALLOCATOR(int, vasprintf, (char **out, const char *format, va_list list), (out, format, list), -1)
ALLOCATOR(void *, mmap64, (void *at, size_t bytes, int access, int flags, int fd, off_t offset),
          (at, bytes, access, flags, fd, offset), MAP_FAILED)
ALLOCATOR(int, pthread_create,
          (pthread_t *thread, const pthread_attr_t *how, void *(*run)(void *), void *argument),
          (thread, how, run, argument), EAGAIN)
/* clang-format on */
