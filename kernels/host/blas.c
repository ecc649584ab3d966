#include "kernels/host/blas.h"

#include "core/library.h"
#include "core/sizes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Debian's OpenBLAS has buffers for this many beside its own threads. */
enum { MOST_CALLERS = 64 };

/* OpenBLAS goes by the processor's model, and takes one newer than itself for a Pentium 4. */
static void name_the_processor(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq"))
        setenv("OPENBLAS_CORETYPE", "SkylakeX", 0);
    else if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        setenv("OPENBLAS_CORETYPE", __builtin_cpu_is("amd") ? "Zen" : "Haswell", 0);
#endif
}

/* OpenBLAS maps 128 MiB for each thread, and if `ulimit -v` forbids that it retries for ever. This
 * also leaves room for the stacks and heaps of the threads that read and write. */
static bool has_address_space(int threads)
{
    size_t bytes = (size_t)((threads + 1) * 320 * MIB);
    void *room = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return room != MAP_FAILED && munmap(room, bytes) == 0;
}

/* It reads the variables only when it is first loaded. Its serial build may have no locks. */
static void resume_threads(Blas *blas)
{
    int (*is_parallel)(void) = NULL;
    int (*processors)(void) = NULL;
    const Symbol symbols[] = {{"openblas_get_parallel", &is_parallel},
                              {"openblas_get_num_procs", &processors},
                              {"openblas_set_num_threads", &blas->set_threads},
                              {NULL, NULL}};
    if (library_bind(blas->library, symbols) && is_parallel())
        blas->set_threads((int)min64(blas->threads, processors()));
    else
        blas->set_threads = NULL;
}

bool blas_load(Blas *blas, int threads)
{
    /* Fedora's libopenblas has one thread; its builds with pthreads and OpenMP have other names. */
    static const char *const LIBRARIES[] = {"libopenblasp.so.0", "libopenblaso.so.0",
                                            "libopenblas.so.0", "libcblas.so.3", "libblas.so.3"};
    while (threads > 0 && !has_address_space(threads))
        threads /= 2;
    if (threads == 0)
        return false;
    char count[16];
    snprintf(count, sizeof count, "%d", threads);
    setenv("OPENBLAS_NUM_THREADS", count, 1);
    /* OpenBLAS's OpenMP build, like BLIS and MKL, goes by this instead. */
    setenv("OMP_NUM_THREADS", count, 1);
    /* Its idle threads would spin for 2^26 cycles on the cores that read and write. */
    setenv("OPENBLAS_THREAD_TIMEOUT", "16", 0);
    setenv("OMP_WAIT_POLICY", "passive", 0);
    name_the_processor();
    const Symbol symbols[] = {{"cblas_sgemm", &blas->sgemm},
                              {"cblas_dgemm", &blas->dgemm},
                              {"cblas_ssyrk", &blas->ssyrk},
                              {"cblas_dsyrk", &blas->dsyrk},
                              {NULL, NULL}};
    for (int i = 0; i < COUNT_OF(LIBRARIES); i++) {
        blas->library = LIBRARIES[i];
        if (!library_bind(LIBRARIES[i], symbols))
            continue;
        blas->threads = threads;
        blas->set_openmp_threads = NULL;
        library_bind(LIBRARIES[i],
                     (Symbol[]){{"omp_set_num_threads", &blas->set_openmp_threads}, {NULL, NULL}});
        resume_threads(blas);
        return true;
    }
    return false;
}

int blas_allow_callers(Blas *blas)
{
    int callers = (int)min64(blas->threads, MOST_CALLERS);
    while (callers > 1 && !has_address_space(callers))
        callers /= 2;
    if (!blas->set_threads)
        return 1;
    blas->threads = 1;
    blas->set_threads(1);
    return callers;
}

void blas_limit_threads(const Blas *blas)
{
    if (blas->set_openmp_threads)
        blas->set_openmp_threads(blas->threads);
}

const char *blas_version(char *text, size_t capacity)
{
    Blas blas;
    if (!blas_load(&blas, 1))
        return has_address_space(1) ? NULL : "not loaded, for lack of address space";
    const char *(*configuration)(void) = NULL;
    library_bind(blas.library, (Symbol[]){{"openblas_get_config", &configuration}, {NULL, NULL}});
    char version[32];
    if (!configuration || sscanf(configuration(), "OpenBLAS %31s", version) != 1)
        return blas.library;
    snprintf(text, capacity, "OpenBLAS %s", version);
    return text;
}
