/* What the pipeline asks of an engine: the Work of a whole job, and a Step for each tile. */
#ifndef KERNELS_WORK_H
#define KERNELS_WORK_H

#include "core/coded_box.h"
#include "core/remote_buffer.h"
#include "kernels/program.h"
#include "kernels/routine.h"
#include "kernels/transform.h"

enum { MAX_LAUNCHES = 64, MAX_COPY_RANK = 8 };

/* Each array that is read into a slot's input starts at a multiple of this. */
enum { READ_ALIGNMENT = 256 };

/* Lets an element's position and a fault's kind share 32 bits. */
#define MAX_LAUNCH_ELEMENTS (INT64_C(1) << 28)

typedef struct {
    BufferId buffer;
    int64_t offset;           /* bytes */
    int64_t stride[MAX_RANK]; /* elements; 0 along a broadcast axis */
} View;

/* One program run over every index of `size`. Its outputs lie in turn from the `output` view on;
 * see program_output_offset. If it folds, that view's strides are 0 along the axes to fold, and
 * dense along the others. */
typedef struct {
    int program;
    int copies; /* a fold is shared out among this many copies of its states, which lie in turn */
    bool merges_copies; /* into the first, leaving the others empty; not for counters */
    Shape size;
    View output;
    View place; /* numbers the elements as they were before launch_simplify */
    View input[MAX_INPUTS];
} ProgramLaunch;

/* Drops axes of extent 1 and merges those that every view steps through evenly. */
void launch_simplify(ProgramLaunch *launch, int inputs);

/* Whether a simplified launch of that program would only move one run of bytes. */
bool launch_only_moves(const ProgramLaunch *launch, const Program *program);

/* A folding launch's axes come in three runs: `outer` kept, `depth` folded, and `inner` kept. */
typedef struct {
    int64_t outer, depth, inner;
} FoldExtents;

/* Brings a simplified launch's axes into that order. With `kept_inside`, `outer` becomes 1. */
void launch_order_for_folding(ProgramLaunch *launch, int inputs, bool kept_inside);

FoldExtents launch_fold_extents(const ProgramLaunch *launch);

/* Where output number `output` starts in its buffer, in bytes. */
int64_t launch_output_offset(const ProgramLaunch *launch, const Program *program, int output);

typedef enum { PRECISION_FULL, PRECISION_STRICT, PRECISION_FAST } Precision;

/* One side of a matrix product: a stack of matrices, each of lines along the summed axis. */
typedef struct {
    BufferId buffer;
    bool along_depth; /* each line is contiguous; else each step in depth is */
    int64_t pitch;    /* elements from one of those to the next */
    int64_t batch_stride;
    int64_t offset; /* bytes */
} Factor;

/* sums[batch][row][column] = the sum over depth of left[row] * right[column]. Unless products run
 * side by side, the factors start their resident buffers, and the sums are BUFFER_PRODUCT. */
typedef struct {
    int64_t batch, rows, columns, depth;
    Factor left, right;
    bool accumulate; /* add to what is there */
    bool symmetric;  /* both sides are the same, so the lower triangle is enough */
    bool completes;  /* the last of its sum: a symmetric result now needs its upper triangle */
    BufferPlace sums;
    /* The sums stay in the slot until the step is finished, and so in the order of the tiles. They
     * then go to BUFFER_PRODUCT, of which `accumulate` and `completes` speak. */
    bool is_partial;
} Product;

typedef struct {
    Kind element;      /* f32 or f64, summed as such; u8, summed as f64; or u64, summed as Triple */
    bool is_signed[2]; /* whether the left's and the right's u8 or u64 are two's complement */
    Precision precision;
    bool from_float16; /* or as few bits; a side that has more after all is only slower */
    bool is_complex;   /* the left panel is made of [re im], and the right of [re im; -im re] */
    int term_bits;     /* a product of two integers is at most 2 to this power; 0 for floats */
    int64_t whole_elements,
        whole_depth;       /* of one matrix of the job, before it is cut into blocks */
    Product largest;       /* all of the job's products share its along_depth and symmetric */
    bool side_by_side;     /* only on the host: steps run at once, each product on one thread */
    int64_t scratch_bytes; /* what the engine may use beside the resident buffers */
} ProductWork;

Kind product_sum_kind(Kind element);

/* Transforms lines that lie end to end, from offsets that are multiples of TRANSFORM_ALIGNMENT. The
 * input stays as it is, and the output must not overlap it; but a complex transform may have one
 * place for both. */
typedef struct {
    int transform; /* in the Work */
    int64_t lines; /* at least 1 */
    BufferPlace input, output;
} TransformLaunch;

typedef struct {
    const Program *program;
    int programs;
    int rank; /* the highest of any simplified ProgramLaunch */
    bool has_products;
    ProductWork products;
    const Transform *transform;
    int transforms; /* up to MAX_TRANSFORMS */
    const Routine *const *routine;
    int routines;          /* up to MAX_ROUTINES */
    int64_t working_bytes; /* of the engine's working memory: by their TransformCosts, and for all
                                but one of the scratch_copies */
    int scratch_copies;    /* of BUFFER_SCRATCH, for an engine that runs steps side by side; or 0 */
    int64_t resident_bytes[RESIDENT_BUFFERS];
    bool has_expansions; /* for which a device needs its side of each slot's input twice */
} Work;

/* Sets in `needs` the features that the work needs. */
void work_add_needs(const Work *work, Features *needs);

/* Fills part of a buffer with zeros. The offset and the size are multiples of 4. */
typedef struct {
    BufferPlace place;
    int64_t bytes;
} Clear;

typedef enum {
    LAUNCH_PROGRAM,
    LAUNCH_CLEAR,
    LAUNCH_TRANSFORM,
    LAUNCH_ROUTINE,
    LAUNCH_PRODUCT
} LaunchKind;
enum { LAUNCH_KINDS = LAUNCH_PRODUCT + 1 };

typedef struct {
    LaunchKind kind;
    union {
        ProgramLaunch program;
        Clear clear;
        TransformLaunch transform;
        RoutineLaunch routine;
        Product product;
    };
} Launch;

/* Moves a box between a buffer from EngineOps.hold and a slot, where it is dense. */
typedef struct {
    RemoteBuffer *held;
    int64_t offset; /* bytes into the step's input or output */
    int element_size;
    int rank;
    int64_t first; /* this and the strides count elements of `held` */
    int64_t extent[MAX_COPY_RANK], stride[MAX_COPY_RANK];
} Copy;

/* Describes the copy of a placed array's box, at offset 0. False if the array has no buffer, or the
 * box is empty, reaches outside that, or is too large or intricate for a launch. */
bool copy_describe(Copy *copy, const Placement *placement, const Box *box, int element_size);

int64_t copy_bytes(const Copy *copy);

/* A part of a step's input that the host has only as a coded box, which lies in its place. */
typedef struct {
    int64_t offset; /* bytes */
    CodedBox box;
} Expansion;

/* Uploads the slot's input, runs the launches in turn, and downloads its output. */
typedef struct {
    int64_t input_bytes;
    int64_t output_bytes;
    bool may_fault;   /* though it has no output, without which a device reports nothing */
    bool keeps_input; /* the input goes to `kept_offset` in BUFFER_OPERANDS instead */
    int64_t kept_offset;
    bool fills_slab; /* the input, which is one box, ends up at `slab_offset` in BUFFER_SLAB */
    int64_t slab_offset;
    Launch *launch; /* borrowed */
    int launches;
    /* Only for an engine that can `hold`, and borrowed: parts of the input, in order, that are
     * copied in place of being uploaded; and the copy of the whole output, in place of its
     * download. */
    const Copy *copy_in;
    int copies_in;
    const Copy *copy_out;
    /* Only for an engine that `decodes`, in order, and borrowed. None if it keeps its input. */
    const Expansion *expansion;
    int expansions;
} Step;

/* Appends a launch, for which `launch` must have room. The caller fills in the member of its kind.
 */
Launch *step_add(Step *step, LaunchKind kind);

/* The same for one copy of a program. The caller fills in the size and the views. */
ProgramLaunch *step_add_program(Step *step, int program);

#endif
