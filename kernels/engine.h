/* An engine runs steps: on an OpenCL device, or on the host's own cores. */
#ifndef KERNELS_ENGINE_H
#define KERNELS_ENGINE_H

#include "kernels/setup_log.h"
#include "kernels/work.h"

#include <stdatomic.h>

enum { MAX_MEMBERS = 16 }; /* of a team */

/* The ring of buffers that tiles travel in. */
typedef struct {
    int slots;
    int64_t input_bytes; /* with any room that the launches need after what is uploaded */
    int64_t output_bytes;
} RingSize;

typedef struct {
    uint32_t fault;                    /* FAULT_NONE, or what went wrong first */
    int fault_launch;                  /* its number in the step; always a program */
    int64_t fault_position;            /* by that launch's `place` */
    Interval upload, kernel, download; /* only from an engine that is asynchronous */
    bool is_damaged;                   /* a block of one of its expansions; no fault counts then */
} Outcome;

/* The bytes that have crossed between the host and a device for steps and held buffers. */
typedef struct {
    atomic_llong uploaded, downloaded;
} Traffic;

/* Whether a device may run a kernel. If not, the host stands in. */
typedef enum { VERDICT_RIGHT, VERDICT_LACKING, VERDICT_WRONG } Verdict;

static inline Verdict verdict_worse(Verdict a, Verdict b)
{
    return a > b ? a : b;
}

/* When an engine would search a product for top_k in place of computing it. */
typedef enum { SEARCHES_NEVER, SEARCHES_WHERE_FASTER, SEARCHES_ALWAYS } Searching;

typedef struct Engine Engine;

typedef struct {
    /* Builds the programs and allocates all memory, in place of any earlier work's. `work` is
     * borrowed. A device may go on building: whatever the result, call `await` before `work` ends.
     */
    bool (*prepare)(Engine *engine, const Work *work, RingSize ring, Error *error);
    /* The host's side of a slot's BUFFER_INPUT, or of the BUFFER_OUTPUT of its last step, once that
     * has run. */
    void *(*slot_memory)(Engine *engine, int slot, BufferId buffer);
    /* Begins a step. Steps take effect in the order of these calls. */
    bool (*start)(Engine *engine, int slot, const Step *step, Error *error);
    /* Waits for the slot's step. For each device one thread calls it, in the order of the tiles. */
    bool (*finish)(Engine *engine, int slot, Outcome *outcome, Error *error);
    /* Waits for whatever is under way, then frees everything. */
    void (*close)(Engine *engine);
    /* Only devices have this: takes the input of a step that keeps it, or that fills the slab, from
     * any host memory, and waits until it has arrived. No earlier step may still be using that
     * place. */
    bool (*keep)(Engine *engine, const Step *step, const void *input, Error *error);
    /* Only a lone device has this: ends any earlier work, and allocates a buffer that outlives
     * later ones. No work may both write and read it. Once the engine is closed, it can only be
     * released. */
    RemoteBuffer *(*hold)(Engine *engine, int64_t bytes, Error *error);
    /* Only devices and teams have this: waits until all kernels are built, and `notes` and
     * `verdict` are set. `start` need not wait for that, and another thread may call it meanwhile.
     */
    bool (*await)(Engine *engine, Error *error);
} EngineOps;

struct Engine {
    const EngineOps *ops;
    const char *name; /* "opencl" or "host" */
    char device[256];
    char notes[512]; /* for -v: the kernels in use, and any fallback */
    Features features;
    Verdict verdict;       /* the worst among the prepared kernels */
    bool asynchronous;     /* `start` only queues the step */
    bool concurrent;       /* after `prepare`: threads may call `start` at once, in any order */
    bool uses_host_memory; /* the engine's own buffers count against --memory */
    bool decodes;          /* it takes expansions; `prepare` may find that it cannot after all */
    int fold_copies;       /* the most copies of a fold's states that it can use */
    int64_t memory;        /* of the device */
    int64_t largest_buffer;
    TransformCosting *transform_cost;
    SetupLog *setup; /* NULL on the host; a team's members have their own */
    Searching searching;
    Traffic traffic; /* a team's members count their own */
    int members;     /* 0 unless it is a team; see team.h */
    int lead;        /* the member that looks the fastest */
};

static inline bool engine_await(Engine *engine, Error *error)
{
    return !engine->ops->await || engine->ops->await(engine, error);
}

#endif
