/* The system's CBLAS. It is loaded only when needed, since starting it costs more than a small job.
 */
#ifndef KERNELS_HOST_BLAS_H
#define KERNELS_HOST_BLAS_H

#include <stdbool.h>
#include <stddef.h>

#define BLAS_PACKAGE "libopenblas0-pthread"

/* The values that the CBLAS standard fixes. */
enum { BLAS_ROW_MAJOR = 101, BLAS_AS_IS = 111, BLAS_TRANSPOSED = 112, BLAS_LOWER = 122 };

typedef struct {
    const char *library;
    int threads;
    void (*set_threads)(int threads);        /* NULL unless it is OpenBLAS, built for threads */
    void (*set_openmp_threads)(int threads); /* NULL unless it uses OpenMP */
    void (*sgemm)(int layout, int trans_a, int trans_b, int m, int n, int k, float alpha,
                  const float *a, int lda, const float *b, int ldb, float beta, float *c, int ldc);
    void (*dgemm)(int layout, int trans_a, int trans_b, int m, int n, int k, double alpha,
                  const double *a, int lda, const double *b, int ldb, double beta, double *c,
                  int ldc);
    void (*ssyrk)(int layout, int triangle, int trans, int n, int k, float alpha, const float *a,
                  int lda, float beta, float *c, int ldc);
    void (*dsyrk)(int layout, int triangle, int trans, int n, int k, double alpha, const double *a,
                  int lda, double beta, double *c, int ldc);
} Blas;

/* False if none is installed or can run. Sets variables, so call it before starting threads that
 * read them. */
bool blas_load(Blas *blas, int threads);

/* Where the library allows it, makes each call stay on its caller's thread until the next
 * blas_load. Returns how many threads may then call at once, which is otherwise 1. */
int blas_allow_callers(Blas *blas);

/* Call it on the thread that is about to multiply. OpenMP keeps its limit for each thread, and will
 * not have seen the variables if an HDF5 filter loaded it earlier. */
void blas_limit_threads(const Blas *blas);

/* Loads it as blas_load does, and describes it, perhaps in `text`. NULL if none is installed. */
const char *blas_version(char *text, size_t capacity);

#endif
