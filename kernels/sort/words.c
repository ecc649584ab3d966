#include "kernels/sort/words.h"

#include "core/sizes.h"

#include <pthread.h>
#include <string.h>

enum {
    LONGEST_INSERTION = 24,
    SHORTEST_VQSORT = 64,
    DIGIT_BITS = 11,
    NARROW_BITS = 16,
    COUNTERS = 4
};
/* vqsort 1.0.3 needs a buffer of some vectors, of which the widest have 256 bytes. */
enum { VQSORT_BUFFER_BYTES = 32 * 1024, VQSORT_ALIGNMENT = 256 };

const Library HIGHWAY_LIBRARY = {"Highway", "libhwy_contrib.so.1", "libhwy1", NULL};

/* The interface is C++: functions since 1.0.5, and before that methods of an object that holds only
 * the address of its buffer. Their last argument is an empty struct, which takes no register. */
typedef struct {
    void (*function)(void *words, size_t count);
    void (*method)(void *const *sorter, void *words, size_t count);
} Vqsort;

static Vqsort vqsort_u32, vqsort_u64;

static void bind_one(Vqsort *vqsort, const char *function, const char *method)
{
    const char *file = HIGHWAY_LIBRARY.file;
    if (!library_bind(file, (Symbol[]){{function, &vqsort->function}, {NULL, NULL}}))
        library_bind(file, (Symbol[]){{method, &vqsort->method}, {NULL, NULL}});
}

static void bind_highway(void)
{
    bind_one(&vqsort_u32, "_ZN3hwy6VQSortEPjmNS_13SortAscendingE",
             "_ZNK3hwy6SorterclEPjmNS_13SortAscendingE");
    bind_one(&vqsort_u64, "_ZN3hwy6VQSortEPmmNS_13SortAscendingE",
             "_ZNK3hwy6SorterclEPmmNS_13SortAscendingE");
}

/* False if the library is missing. */
static bool try_vqsort(const Vqsort *vqsort, void *words, int64_t count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, bind_highway);
    _Alignas(VQSORT_ALIGNMENT) char buffer[VQSORT_BUFFER_BYTES];
    if (vqsort->function)
        vqsort->function(words, (size_t)count);
    else if (vqsort->method)
        vqsort->method(&(void *){buffer}, words, (size_t)count);
    return vqsort->function || vqsort->method;
}

/* Up to MOST_RUNS sorted runs, merging them is faster than vqsort. */
#define Word uint32_t
#define NAMED(name) name##_u32
#define MOST_RUNS 32
#include "kernels/sort/words_template.h"

#define Word uint64_t
#define NAMED(name) name##_u64
#define MOST_RUNS 128
#include "kernels/sort/words_template.h"
