#include "kernels/opencl/product_fallback.h"

#include "core/future.h"
#include "core/sizes.h"
#include "kernels/opencl/product_trial.h"

#include <stdlib.h>

/* Each look at the flags lets the device run dry, for up to a millisecond. */
enum { MOST_LOOKS = 64 };

struct Fallback {
    const Runtime *runtime;
    ProductWork work;
    int looks;
    Future building; /* which sets the rest */
    PortableKernel kernel;
    Verdict verdict;
};

static bool build(void *argument, Error *error)
{
    Fallback *self = argument;
    const Runtime *runtime = self->runtime;
    error_set(error, ERROR_UNAVAILABLE, "%s allows too few work-items for a matrix product",
              runtime->device.name);
    bool was_wrong = false;
    const PortableTiling *tiling;
    for (int i = 0; (tiling = choose_portable_tiling(&runtime->device, &self->work, i)); i++) {
        error->log[0] = '\0';
        if (portable_open(&self->kernel, runtime, &self->work, tiling, error) &&
            portable_try(&self->kernel, runtime, &self->work, &self->verdict, error) &&
            self->verdict == VERDICT_RIGHT)
            return true;
        was_wrong |= self->verdict == VERDICT_WRONG;
        portable_close(&self->kernel);
    }
    self->verdict = was_wrong ? VERDICT_WRONG : VERDICT_RIGHT;
    return was_wrong;
}

static void begin(Fallback *self, bool in_background)
{
    if (!self->building.function)
        future_start(&self->building, build, self,
                     in_background && self->runtime->device.builds_in_background);
}

Fallback *fallback_open(const Runtime *runtime, const ProductWork *work, Error *error)
{
    Fallback *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    self->runtime = runtime;
    self->work = *work;
    const PortableTiling *best = choose_portable_tiling(&runtime->device, work, 0);
    if (best && portable_is_cached(runtime, work, best))
        begin(self, false);
    else if (work->largest.symmetric)
        begin(self, true);
    return self;
}

bool fallback_build(Fallback *self, Verdict *verdict, Error *error)
{
    begin(self, false);
    bool built = future_wait(&self->building, error);
    *verdict = self->verdict;
    return built;
}

const PortableTiling *fallback_tiling(const Fallback *self)
{
    return &self->kernel.tiling;
}

/* In the middle of a product it is too late for the host to stand in. */
static bool require(Fallback *self, Error *error)
{
    Verdict verdict;
    return fallback_build(self, &verdict, error) &&
           (verdict == VERDICT_RIGHT ||
            fail(error, ERROR_UNAVAILABLE,
                 "%s gave wrong answers in the trial of a matrix kernel; use --device host",
                 self->runtime->device.name));
}

static bool look_at_flags(const Task *task, cl_mem redo, bool *is_any_set, Chain *chain,
                          Error *error)
{
    int64_t across = divide_up(task->right.lines, TILE);
    int64_t count = divide_up(task->left.lines, TILE) * across;
    int64_t bytes = count * (int64_t)sizeof(RedoFlag);
    RedoFlag *flags = allocate((size_t)bytes, error);
    bool done = flags && chain_download(chain, flags, redo, 0, bytes, error);
    *is_any_set = false;
    for (int64_t i = 0; done && i < count; i++)
        *is_any_set |= flags[i] && !(task->triangle && i % across > i / across);
    free(flags);
    return done;
}

bool fallback_multiply(Fallback *self, const DeviceProduct *product, cl_mem redo, Chain *chain,
                       Error *error)
{
    bool is_needed = true;
    if (redo && !(self->building.function && future_is_done(&self->building))) {
        if (++self->looks == MOST_LOOKS)
            begin(self, true);
        if (!look_at_flags(&product->task, redo, &is_needed, chain, error))
            return false;
    }
    return !is_needed ||
           (require(self, error) && portable_multiply(&self->kernel, product, redo, chain, error));
}

bool fallback_mirror(Fallback *self, const DeviceProduct *product, Chain *chain, Error *error)
{
    return require(self, error) && portable_mirror(&self->kernel, product, chain, error);
}

void fallback_close(Fallback *self)
{
    if (!self)
        return;
    future_close(&self->building);
    portable_close(&self->kernel);
    free(self);
}
