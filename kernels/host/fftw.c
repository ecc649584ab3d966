#include "kernels/host/fftw.h"

#include "core/library.h"
#include "core/sizes.h"

#include <pthread.h>
#include <stddef.h>
#include <stdio.h>

/* As in fftw3.h. */
enum { FFTW_ESTIMATE = 1 << 6 };
typedef struct {
    ptrdiff_t length, input_stride, output_stride;
} FftwAxis;

typedef FftwPlan *PlanReal(int rank, const FftwAxis *axes, int loops, const FftwAxis *loop,
                           void *input, void *output, unsigned flags);

typedef struct {
    FftwPlan *(*plan_complex)(int rank, const FftwAxis *axes, int loops, const FftwAxis *loop,
                              void *input, void *output, int sign, unsigned flags);
    PlanReal *plan_to_half, *plan_to_real;
    void (*execute[TRANSFORM_HALF_TO_REAL + 1])(FftwPlan *plan, void *input, void *output);
    void (*destroy)(FftwPlan *plan);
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

FftwPlan *fftw_plan_line(const Transform *transform, void *input, void *output)
{
    int last = transform->rank - 1;
    FftwAxis axes[MAX_TRANSFORM_RANK];
    FftwAxis next = {0, 1, 1};
    for (int axis = last; axis >= 0; axis--) {
        next.length = transform->length[axis];
        axes[axis] = next;
        next.input_stride *= axis == last ? transform_input(transform).extent : next.length;
        next.output_stride *= axis == last ? transform_output(transform).extent : next.length;
    }
    const Fftw *fftw = library_for(transform);
    PlanReal *plan_real =
        transform->kind == TRANSFORM_REAL_TO_HALF ? fftw->plan_to_half : fftw->plan_to_real;
    pthread_mutex_lock(&planner);
    FftwPlan *plan = transform->kind == TRANSFORM_COMPLEX
                         ? fftw->plan_complex(transform->rank, axes, 0, NULL, input, output,
                                              transform->inverse ? 1 : -1, FFTW_ESTIMATE)
                         : plan_real(transform->rank, axes, 0, NULL, input, output, FFTW_ESTIMATE);
    pthread_mutex_unlock(&planner);
    return plan;
}

void fftw_run_line(const Transform *transform, FftwPlan *plan, void *input, void *output)
{
    library_for(transform)->execute[transform->kind](plan, input, output);
}

void fftw_release(const Transform *transform, FftwPlan *plan)
{
    pthread_mutex_lock(&planner);
    if (plan)
        library_for(transform)->destroy(plan);
    pthread_mutex_unlock(&planner);
}
