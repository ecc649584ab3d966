/* The nodes that one stage fuses, as a list of terms, each after those that it uses. */
#ifndef PIPELINE_PASS_FORMULA_H
#define PIPELINE_PASS_FORMULA_H

#include "core/script.h"
#include "kernels/operators.h"
#include "kernels/reduction.h"
#include "pipeline/pass/spanning.h"

/* Sets of operands and of reductions are bit masks. A larger graph takes several stages. */
enum { MAX_TERMS = 1024, MAX_OPERANDS = 32, MAX_REDUCTIONS = 16, NO_TERM = -1 };

/* The results that one formula can store. */
enum { MAX_ROOTS = MAX_REDUCTIONS };

/* A reduction may take three of a tile's launches, and so may a spanning term. */
enum { MAX_SPANNINGS = (MAX_LAUNCHES - 1) / 3 - MAX_REDUCTIONS };

typedef enum {
    TERM_NUMBER,
    TERM_OPERAND,
    TERM_OPERATION,
    TERM_CAST,
    TERM_REDUCTION,
    TERM_SPANNING
} TermKind;

typedef struct {
    TermKind kind;
    int arguments;
    int argument[MAX_ARGUMENTS];
    Literal literal;
    int number; /* of the operand, the reduction or the spanning */
    const Operator *op;
    DType dtype;
    int column; /* where it was first written, in bytes from 0 */
} Term;

typedef struct {
    ReductionRule rule;
    uint32_t folded; /* a bit for each axis of its argument */
    bool keepdims;
    bool is_plain; /* it has neither axis= nor keepdims=, and so gives a number without a type */
    bool allows_empty; /* the caller ignores a minimum of nothing, so that is no error */
    int term;
} Reduction;

typedef struct {
    const Script *script; /* for errors to point into; may be NULL */
    int terms, reductions, spannings;
    Reduction reduction[MAX_REDUCTIONS];
    Spanning spanning[MAX_SPANNINGS]; /* no term broadcasts one */
    Term term[MAX_TERMS];
} Formula;

#endif
