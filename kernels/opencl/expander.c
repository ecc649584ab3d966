#include "kernels/opencl/expander.h"

#include "kernels/opencl/trial.h"

extern const char cl_expand[];

/* A processor would only take a group's work-items in turn, between any two barriers. */
enum { GPU_LANES = 64, CPU_LANES = 1 };
/* The kernel's two arrays, and what a driver may add. */
enum { LOCAL_BYTES = LARGEST_BLOCK + LONGEST_CODED_BLOCK + 1024 };

bool expander_suits(const Device *device)
{
    return !device->has_short_loops && device->local_memory >= LOCAL_BYTES &&
           device->max_work_group >= GPU_LANES;
}

bool expander_open(Expander *expander, const Runtime *runtime, Error *error)
{
    if (expander->kernel)
        return true;
    expander->lanes = runtime->device.is_cpu ? CPU_LANES : GPU_LANES;
    Text source = {0};
    text_printf(&source,
                "#define LANES %d\n#define LARGEST_BLOCK %d\n#define LONGEST_CODED_BLOCK %d\n%s",
                (int)expander->lanes, LARGEST_BLOCK, LONGEST_CODED_BLOCK, cl_expand);
    Digest fingerprint = fingerprint_of(&source);
    const KernelSlot slots[] = {{"expand_blocks", &expander->kernel}, {NULL, NULL}};
    if (!runtime_build(runtime, &source, NULL, slots, error))
        return false;
    expander->verdict = VERDICT_LACKING;
    if (!kernel_fits(runtime, expander->kernel, expander->lanes) ||
        trial_run(runtime, fingerprint, expander_trial, expander, &expander->verdict, error))
        return true;
    /* The engine may get another job, which must not take the kernel for tried. */
    release_kernel(expander->kernel);
    expander->kernel = NULL;
    return false;
}

bool expander_launch(const Expander *expander, const CodedBox *box, ExpanderPlaces places,
                     Chain *chain, Error *error)
{
    cl_uint size = (cl_uint)box->element_size;
    const Argument arguments[] = {BUFFER_ARGUMENT(places.coded),  ARGUMENT(places.coded_offset),
                                  ARGUMENT(box->table),           BUFFER_ARGUMENT(places.dense),
                                  ARGUMENT(places.dense_offset),  ARGUMENT(size),
                                  BUFFER_ARGUMENT(places.status), {0}};
    return chain_launch(chain, expander->kernel, (Grid){{box->blocks}, .items = expander->lanes},
                        arguments, error);
}
