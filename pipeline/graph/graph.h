/* A job as a graph of nodes. Every command builds one, and planner.h turns it into stages. */
#ifndef PIPELINE_GRAPH_GRAPH_H
#define PIPELINE_GRAPH_GRAPH_H

#include "core/arena.h"
#include "core/script.h"
#include "formats/metadata/pairing.h"
#include "formats/metadata/provenance.h"
#include "pipeline/settings.h"

enum { MAX_GRAPH_NODES = 16384 };

typedef struct Op Op;
typedef struct Node Node;
typedef struct Listing Listing;

/* What is known of a node's values before its type is. */
typedef enum {
    TRUTH_NONE,
    TRUTH_BOOL,
    TRUTH_LOGICAL, /* integers that stand for bools: 0 or 1 in arithmetic, but ~ negates them */
} Truth;

/* What a node's values are of its inputs', from which sense.h derives what they stand for.
 * All zeros says nothing, which is never wrong. */
typedef struct {
    Likeness keeps;
    uint32_t axes;
    const char *method;       /* CF's word for how it sums up those axes of the input; or NULL */
    int first, last;          /* the inputs that its values come from */
    const Metadata *variable; /* of an operand */
    int64_t positions; /* if they are indices, as from argmax: how many there are to choose from */
} Meaning;

struct Node {
    const Op *op;
    int number; /* in the graph; greater than those of its inputs */
    int column; /* where it was first written */
    int inputs;
    Node **input;
    const void *parameters; /* the op's own */
    size_t parameter_bytes;
    Shape shape;         /* an extent may be unknown only where a stream's is */
    const Axis *axis;    /* one for each extent */
    const Axis *indexed; /* that an index has dropped from an input, each of one element */
    int indexed_axes;
    Truth truth;
    Meaning meaning;
    bool is_difference;     /* or made from one, as in Value */
    bool is_degrees;        /* a coordinate that is, straight from coord() */
    bool is_kept;           /* in a temporary, which stages read rather than compute it again */
    bool is_precomputed;    /* it is kept in any case, since it is small and would be broadcast */
    const char *label;      /* for messages; NULL unless it is an operand or a view of one */
    const Listing *listing; /* what it picks as an index, once that is computed; see ops/take.c */
};

/* What holds for a whole job. All of it is borrowed. */
typedef struct {
    const Script *script;
    DType dtype; /* --dtype, or DTYPE_NONE */
    uint32_t overflow;
    Precision precision;
    const Settings *settings;
    const Pairing *pairing; /* NULL if coordinates need no check */
    BatchMember *member;    /* NULL for a job on its own */
    bool keeps_spellings;   /* reductions are one node only if their axes are written alike */
    bool widens_reductions; /* see graph_widen_reduced */
    bool is_cut;            /* into shards */
    bool must_fuse;         /* spanning nodes are fused whatever their size */
} Rules;

/* Functions that return a node return NULL once they have set the error, and at once if they are
 * given NULL for a node. */
typedef struct {
    Rules rules;
    Error *error;
    int column;    /* of what is being built, for its nodes and errors */
    bool is_stale; /* a stream was spooled; that is no error, but the graph must be built again */
    bool has_widened;       /* graph_widen_reduced has added a node */
    Source *const *operand; /* borrowed */
    int operands;
    Arena arena;         /* holds the nodes, and whatever lives as long as they do */
    int64_t index_bytes; /* of that, what the lists of indexes take */
    int nodes;
    Node *node[MAX_GRAPH_NODES];
} Graph;

/* Borrows `error`, into which all later failures go. */
Graph *graph_open(const Rules *rules, Source *const *operand, int operands, Error *error);

/* Copies the parameters. Equal nodes are one node. */
Node *graph_add(Graph *graph, const Op *op, Node *const *input, int inputs, const void *parameters,
                size_t parameter_bytes);

/* Zeroed memory that lives as long as the graph. */
void *graph_allocate(Graph *graph, size_t bytes);

/* Sets the error, and returns NULL. */
void *graph_fail(Graph *graph, ErrorKind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Fails with ERROR_DATA if no array can have so many axes. */
bool graph_check_rank(Graph *graph, int rank);

/* False, with the graph stale, if streams had to be spooled to learn the node's shape. */
bool graph_require_shape(Graph *graph, const Node *node);

/* False, with the graph stale, if the source was a stream and has now been spooled. */
bool graph_require_seekable(Graph *graph, Source *source);

/* A flag for each node up to this one, in the graph's memory: whether this one is made of it. */
const bool *graph_nodes_behind(Graph *graph, const Node *node);

/* Checks the coordinates wherever one of the first `nodes` pairs its inputs. */
bool graph_check_pairing(const Graph *graph, int nodes);

/* Accepts NULL. */
void graph_close(Graph *graph);

void node_axes(const Node *node, Axes *axes);

/* Its label, or `otherwise`. */
const char *node_label(const Node *node, const char *otherwise);

#endif
