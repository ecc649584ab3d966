/* A straight-line program that computes its outputs from one element of each input. */
#ifndef KERNELS_PROGRAM_H
#define KERNELS_PROGRAM_H

#include "core/dtype.h"
#include "kernels/arithmetic.h"
#include "kernels/features.h"
#include "kernels/instructions.h"

enum { MAX_INPUTS = 64, MAX_OUTPUTS = 32, MAX_NODES = 4096, MAX_ARGUMENTS = 3, NO_NODE = -1 };

typedef struct {
    Opcode op;
    Kind kind;
    int argument[MAX_ARGUMENTS]; /* earlier nodes; for an input, its number */
    uint64_t constant[2];        /* the value's bytes, for OP_CONSTANT */
} ProgramNode;

typedef struct {
    int tag; /* the builder's name for it */
    Kind kind;
    bool is_position;
} ProgramInput;

/* An output fills `words` planes, each with a `word` for every element of the result. */
typedef struct {
    Fold fold;
    int node;
    int second; /* for the folds that take two values; else NO_NODE */
    Kind word;
    int words;
    int unit_exponent; /* of FOLD_EXACT's sum */
} Output;

/* All zeros is empty. Its outputs are either all stored or all folded. */
typedef struct {
    uint32_t overflow;   /* OVERFLOW_ERROR, _WRAP or _SATURATE */
    uint32_t fault;      /* the highest that folding constants has met */
    uint32_t targets;    /* a bit for each DType that values must fit, for messages */
    bool has_casts;      /* likewise */
    const char *subject; /* likewise: what it computes, if that is not the result; or NULL */
    bool too_large;      /* something did not fit the limits above, so it must not be run */
    int inputs, outputs, nodes;
    ProgramInput input[MAX_INPUTS];
    Output output[MAX_OUTPUTS];
    ProgramNode node[MAX_NODES];
} Program;

typedef struct {
    const char *function;
    int cost;
    Kind result;
    int arguments;
    Kind argument[MAX_ARGUMENTS];
    const char *library_name; /* if SLEEF has it */
} Instruction;

typedef struct {
    const char *name;
    int cost;
    Kind word;
    int words;
} FoldShape;

/* As --overflow spells them, and then NULL. */
extern const char *const OVERFLOW_NAMES[];

const Instruction *instruction_of(Opcode op);
const FoldShape *fold_shape(Fold fold);
const char *kind_name(Kind kind);
int kind_size(Kind kind);

/* Empties the program without touching most of its memory. */
void program_clear(Program *program, uint32_t overflow);

/* These return a node's number. Equal nodes are shared, and what depends on constants alone becomes
 * a constant. Arguments that `op` does not take are ignored. */
int program_input(Program *program, Kind kind, int tag);
int program_position(Program *program, int tag);
int program_constant(Program *program, Kind kind, const void *value);
int program_apply(Program *program, Opcode op, int a, int b, int c);

/* Returns the output's number. `word` and `words` are filled in, unless the fold's are counters. */
int program_output(Program *program, Output output);

/* Drops the nodes and inputs that no output needs, and renumbers the rest in order. */
void program_prune(Program *program);

bool program_folds(const Program *program);

/* Whether it stores its one input as it is. */
bool program_only_copies(const Program *program);

/* The bytes that the outputs take for one element of the result. */
int64_t program_output_bytes(const Program *program);

/* Each output starts at a multiple of this many bytes. */
enum { OUTPUT_ALIGNMENT = 64 };

/* Where an output starts, when all lie in turn with `elements` each. With the number of outputs as
 * `output`, their total bytes. */
int64_t program_output_offset(const Program *program, int output, int64_t elements);

/* Sets in `features` those that a device needs to give the program's exact results. */
void program_add_needs(const Program *program, Features *features);

#endif
