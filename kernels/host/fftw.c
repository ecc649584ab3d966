#include "kernels/host/fftw.h"

#include "core/library.h"
#include "core/sizes.h"

#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

/* As in fftw3.h. */
enum { FFTW_ESTIMATE = 1 << 6 };
typedef struct {
    ptrdiff_t length, input_stride, output_stride;
} FftwAxis;

typedef LibraryPlan *PlanReal(int rank, const FftwAxis *axes, int loops, const FftwAxis *loop,
                              void *input, void *output, unsigned flags);

typedef struct {
    LibraryPlan *(*plan_complex)(int rank, const FftwAxis *axes, int loops, const FftwAxis *loop,
                                 void *input, void *output, int sign, unsigned flags);
    PlanReal *plan_to_half, *plan_to_real;
    void (*execute[TRANSFORM_HALF_TO_REAL + 1])(LibraryPlan *plan, void *input, void *output);
    void (*destroy)(LibraryPlan *plan);
} Fftw;

static const char SINGLE_FILE[] = "libfftw3f.so.3", DOUBLE_FILE[] = "libfftw3.so.3";

static Fftw for_floats, for_doubles;
static bool is_loaded;
/* Only executing a plan is safe on several threads. */
static pthread_mutex_t planner = PTHREAD_MUTEX_INITIALIZER;

static bool bind_precision(Fftw *fftw, const char *file, const char *prefix)
{
    const Symbol symbols[] = {{"plan_guru64_dft", &fftw->plan_complex},
                              {"plan_guru64_dft_r2c", &fftw->plan_to_half},
                              {"plan_guru64_dft_c2r", &fftw->plan_to_real},
                              {"execute_dft", &fftw->execute[TRANSFORM_COMPLEX]},
                              {"execute_dft_r2c", &fftw->execute[TRANSFORM_REAL_TO_HALF]},
                              {"execute_dft_c2r", &fftw->execute[TRANSFORM_HALF_TO_REAL]},
                              {"destroy_plan", &fftw->destroy}};
    for (int i = 0; i < COUNT_OF(symbols); i++) {
        char name[32];
        snprintf(name, sizeof name, "%s_%s", prefix, symbols[i].name);
        if (!library_bind(file, (Symbol[]){{name, symbols[i].function}, {NULL, NULL}}))
            return false;
    }
    return true;
}

static void load_once(void)
{
    is_loaded = bind_precision(&for_floats, SINGLE_FILE, "fftwf") &&
                bind_precision(&for_doubles, DOUBLE_FILE, "fftw");
}

bool fftw_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    return is_loaded;
}

const char *fftw_describe(char *text, size_t capacity)
{
    if (!fftw_load())
        return NULL;
    const char *whole = NULL;
    char version[32];
    library_bind(DOUBLE_FILE, (Symbol[]){{"fftw_version", &whole}, {NULL, NULL}});
    if (!whole || sscanf(whole, "fftw-%31[0-9.]", version) != 1)
        return DOUBLE_FILE;
    snprintf(text, capacity, "%s", version);
    return text;
}

static const Fftw *library_for(const Transform *transform)
{
    return transform->precision == DTYPE_FLOAT32 ? &for_floats : &for_doubles;
}

/* Plans the whole line, or else all but its rows, in place in the half spectrum. */
static LibraryPlan *plan_axes(const Transform *transform, bool with_rows, void *input, void *output)
{
    int last = transform->rank - 1;
    FftwAxis axes[MAX_TRANSFORM_RANK];
    FftwAxis next = {0, 1, 1};
    int64_t half = transform->length[last] / 2 + 1;
    for (int axis = last; axis >= 0; axis--) {
        next.length = transform->length[axis];
        axes[axis] = next;
        next.input_stride *= axis < last ? next.length
                             : with_rows ? transform_input(transform).extent
                                         : half;
        next.output_stride *= axis < last ? next.length
                              : with_rows ? transform_output(transform).extent
                                          : half;
    }
    const Fftw *fftw = library_for(transform);
    bool forward = transform->kind == TRANSFORM_REAL_TO_HALF;
    void *spectrum = forward ? output : input;
    if (!with_rows)
        return fftw->plan_complex(last, axes, 1, &(FftwAxis){half, 1, 1}, spectrum, spectrum,
                                  forward ? -1 : 1, FFTW_ESTIMATE);
    if (transform->kind == TRANSFORM_COMPLEX)
        return fftw->plan_complex(transform->rank, axes, 0, NULL, input, output,
                                  transform->inverse ? 1 : -1, FFTW_ESTIMATE);
    return (forward ? fftw->plan_to_half : fftw->plan_to_real)(transform->rank, axes, 0, NULL,
                                                               input, output, FFTW_ESTIMATE);
}

bool fftw_plan_line(const Transform *transform, FftwPlan *plan, void *input, void *output,
                    Error *error)
{
    bool by_rows = real_rows_suit(transform);
    if (by_rows && !(plan->rows = real_rows_prepare(transform)).twiddles)
        return fail_no_memory(error);
    bool has_axes = !by_rows || transform->rank > 1;
    FftwAxis pairs = {transform->length[transform->rank - 1] / 2, 1, 1};
    pthread_mutex_lock(&planner);
    if (by_rows)
        plan->pairs = library_for(transform)->plan_complex(
            1, &pairs, 0, NULL, input, output, transform->kind == TRANSFORM_REAL_TO_HALF ? -1 : 1,
            FFTW_ESTIMATE);
    if (has_axes)
        plan->axes = plan_axes(transform, !by_rows, input, output);
    pthread_mutex_unlock(&planner);
    return ((!by_rows || plan->pairs) && (!has_axes || plan->axes)) ||
           fail(error, ERROR_UNAVAILABLE,
                "FFTW has no plan for this transform; use --device opencl");
}

static void run_by_rows(const Transform *transform, const FftwPlan *plan, char *input, char *output)
{
    _Alignas(64) double pairs[2 * (MOST_ROW_PAIRS + 1)];
    void (*execute)(LibraryPlan *, void *, void *) =
        library_for(transform)->execute[TRANSFORM_COMPLEX];
    bool forward = transform->kind == TRANSFORM_REAL_TO_HALF;
    int64_t length = transform->length[transform->rank - 1];
    int64_t real_bytes = transform_complex_bytes(transform, length / 2);
    int64_t half_bytes = transform_complex_bytes(transform, length / 2 + 1);
    if (plan->axes && !forward)
        execute(plan->axes, input, input);
    for (int64_t row = 0, rows = transform_points(transform) / length; row < rows; row++) {
        if (forward) {
            execute(plan->pairs, input + row * real_bytes, pairs);
            real_rows_step(transform, &plan->rows, pairs, output + row * half_bytes);
        } else {
            real_rows_step(transform, &plan->rows, input + row * half_bytes, pairs);
            execute(plan->pairs, pairs, output + row * real_bytes);
        }
    }
    if (plan->axes && forward)
        execute(plan->axes, output, output);
}

void fftw_run_line(const Transform *transform, const FftwPlan *plan, void *input, void *output)
{
    if (plan->pairs)
        run_by_rows(transform, plan, input, output);
    else
        library_for(transform)->execute[transform->kind](plan->axes, input, output);
}

void fftw_release(const Transform *transform, FftwPlan *plan)
{
    pthread_mutex_lock(&planner);
    if (plan->axes)
        library_for(transform)->destroy(plan->axes);
    if (plan->pairs)
        library_for(transform)->destroy(plan->pairs);
    pthread_mutex_unlock(&planner);
    free(plan->rows.twiddles);
}
