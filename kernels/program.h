/* A straight-line program that computes one element from one element of each input. */
#ifndef KERNELS_PROGRAM_H
#define KERNELS_PROGRAM_H

#include "core/dtype.h"
#include "kernels/arithmetic.h"
#include "kernels/instructions.h"

enum { MAX_INPUTS = 2, MAX_NODES = 48, MAX_ARGUMENTS = 3 };

typedef struct {
    Opcode op;
    Kind kind;
    int argument[MAX_ARGUMENTS]; /* earlier nodes; for OP_INPUT, the input's number */
    uint64_t constant[2];        /* the value's bytes, for OP_CONSTANT */
} Node;

/* Either stores `result`, or, if sum_words is not 0, sums result * factor exactly. */
typedef struct {
    Node node[MAX_NODES];
    int nodes;
    Kind input_kind[MAX_INPUTS];
    int inputs;
    int result;
    int factor;
    int sum_words;     /* the length of a partial sum; see cl/values.cl */
    uint32_t overflow; /* OVERFLOW_ERROR, _WRAP or _SATURATE */
} Program;

typedef struct {
    const char *function;
    Kind result;
    int arguments;
    Kind argument[MAX_ARGUMENTS];
} Instruction;

const Instruction *instruction_of(Opcode op);
const char *kind_name(Kind kind);
int kind_size(Kind kind);

/* These append a node and return its number. Arguments that `op` does not take are ignored. */
int program_input(Program *program, Kind kind);
int program_constant(Program *program, Kind kind, const void *value);
int program_apply(Program *program, Opcode op, int a, int b, int c);

Kind program_result_kind(const Program *program);

/* What a device must offer to give a program's exact results. */
typedef struct {
    bool float64;
    bool float32_subnormals;
    bool float32_exact_sqrt;
} Features;

/* Sets in `features` those that the program needs. */
void program_add_needs(const Program *program, Features *features);

#endif
