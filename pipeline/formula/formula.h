/* A formula as a list of terms, each after those that it uses. Equal terms are one term. */
#ifndef PIPELINE_FORMULA_FORMULA_H
#define PIPELINE_FORMULA_FORMULA_H

#include "kernels/operators.h"
#include "kernels/reduction.h"

/* Sets of operands and of reductions are bit masks. */
enum { MAX_TERMS = 1024, MAX_OPERANDS = 32, MAX_REDUCTIONS = 16, MAX_NAMES = 64, NO_TERM = -1 };

typedef enum { TERM_NUMBER, TERM_OPERAND, TERM_OPERATION, TERM_CAST, TERM_REDUCTION } TermKind;

typedef struct {
    TermKind kind;
    int arguments;
    int argument[MAX_ARGUMENTS];
    Literal literal;
    int number; /* of the operand or the reduction */
    const Operator *op;
    DType dtype;
    int column; /* where it was first written, in bytes from 0 */
} Term;

/* An axis by its number, or by a name that is borrowed from the text. */
typedef struct {
    const char *name;
    int length; /* of the name; 0 if there is none */
    int number;
} AxisChoice;

typedef struct {
    ReductionRule rule;
    bool keepdims;
    bool allows_empty; /* the caller ignores a minimum of nothing, so that is no error */
    int axes;          /* how many were given, or ALL_AXES */
    AxisChoice axis[MAX_RANK];
    int term;
} Reduction;

enum { ALL_AXES = -1 };

typedef struct {
    const char *name; /* borrowed */
    int length;
    int term;
} Name;

/* All zeros is empty. */
typedef struct {
    const char *text; /* the user's, for errors to point into; NULL for a command's own formula */
    int terms, reductions, names;
    Name name[MAX_NAMES];
    Reduction reduction[MAX_REDUCTIONS];
    Term term[MAX_TERMS];
} Formula;

/* These return the term's number, or NO_TERM if the formula has no room for it. */
int formula_add(Formula *formula, Term term);
int formula_add_reduction(Formula *formula, Term term, Reduction reduction);

/* Lets later text call a term by the first `length` bytes of `name`. There must be room. */
void formula_name(Formula *formula, const char *name, int length, int term);
void formula_name_number(Formula *formula, const char *name, Number number);

/* The term of that name, or NO_TERM. */
int formula_find(const Formula *formula, const char *name, int length);

/* Makes `error` show the user's text and point at `column`. Returns false. */
bool formula_point_at(const Formula *formula, int column, Error *error);

#endif
