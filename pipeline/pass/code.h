/* The programs of one pass, and what their inputs are. */
#ifndef PIPELINE_PASS_CODE_H
#define PIPELINE_PASS_CODE_H

#include "kernels/stored_states.h"
#include "pipeline/pass/schedule.h"
#include "pipeline/plan/plan.h"
#include "pipeline/plan/tile_view.h"

/* A carried reduction, as later passes see it. */
typedef struct {
    ReductionState state;
    Value value; /* its node means nothing elsewhere */
    Kind kind;
    uint64_t constant[2]; /* if it is whole; a plain number is not rounded to its type */
    double estimate;      /* likewise, if the value has one */
    IndexMap frame;       /* if not: from its own axes to those of its array */
} Reduced;

typedef struct StateExport StateExport;

/* What a merge has in place of the data. */
typedef struct {
    const Parts *parts;
    uint32_t reductions; /* whose states they hold */
    char meaning[MAX_REDUCTIONS][MEANING_CAPACITY];
    uint32_t absent;    /* operands that have no elements */
    const Source *sums; /* the operand that holds a matrix product's sums, or NULL */
    Kind sums_kind;
} StateImport;

typedef struct {
    const Shapes *shapes;
    int root; /* or NO_TERM */
    DType wanted;
    uint32_t overflow;
    bool rehearsal; /* whole reductions are stand-ins, so faults in constants mean nothing */
    StateExport *state_export;       /* set for a shard that stores states */
    const StateImport *state_import; /* and for their merge */
    const Fill *fill;                /* for each of the goal's roots */
    const Goal *goal;                /* may be NULL if there is one root */
    bool is_intermediate;            /* as in FormulaJob */
    Reduced reduced[MAX_REDUCTIONS];
} Context;

/* An array that a pass reads. */
typedef struct {
    bool is_reduction;
    int number; /* of the operand, or of the carried reduction */
    IndexMap map;
} PassInput;

typedef enum { BOUND_TO_INPUT, BOUND_TO_LOCAL, BOUND_TO_POSITION, BOUND_TO_LINES } BindingKind;

/* What an input's tag stands for. */
typedef struct {
    BindingKind kind;
    int number; /* of the input, or of the group */
    int output; /* of a local group's finishing program */
} Binding;

typedef struct {
    int folding;   /* numbers of programs; for a spanning term this one loads its lines */
    int finishing; /* none if the group is whole or spanning */
    LineKernel kernel;
    ReductionState state[MAX_REDUCTIONS];
    Value value[MAX_REDUCTIONS]; /* as finished */
    int output[MAX_REDUCTIONS];  /* of the finishing program */
} GroupCode;

typedef struct {
    const Pass *pass;
    int inputs, bindings;
    PassInput input[MAX_READS];
    Binding binding[MAX_READS + 3 * MAX_REDUCTIONS + MAX_SPANNINGS];
    GroupCode group[MAX_GROUPS];
    int stores; /* the last launches store so many roots */
    DType dtype[MAX_ROOTS];
    DType nominal; /* of an intermediate root; as in Source */
    /* A tile runs the first `launches` programs in turn. The rest finish carried groups. */
    int launches;
    Program program[];
} PassCode;

/* Release it with free. Sets the types of the pass's carried reductions, whole ones apart. */
PassCode *code_build(Context *context, const Pass *pass, Error *error);

/* Builds a carried group's finishing program again, once the first extent is known. */
bool code_set_length(Context *context, PassCode *code, int group, int64_t rows, Error *error);

/* Turns the states of a whole group into its reductions' constants. `rows` is the first extent. */
bool code_finish_whole(Context *context, const PassCode *code, int group, const void *states,
                       int64_t rows, Error *error);

/* A whole reduction as a constant in its own type, as it would be stored. */
Value code_whole_result(const Context *context, Expression *expression, int reduction);

/* A source's elements, in their nominal type, as the input with this tag. */
Value code_operand(Expression *expression, const Source *source, int tag);

/* expression_check, which also fails for a fault among the constants. */
bool check_constants(const Expression *expression, Error *error);

/* The type in which a temporary holds the value, or DTYPE_NONE for its own. Integers on the way to
 * a result may lie outside their type, so they get a wider one. */
DType holding_dtype(Value value);

/* As expression_store, for a value on its way to a result: it never wraps or saturates. */
DType store_exactly(Expression *expression, Value value);

#endif
