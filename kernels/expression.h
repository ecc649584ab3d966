/* Builds programs from typed values: NumPy's type rules, with exact integers. */
#ifndef KERNELS_EXPRESSION_H
#define KERNELS_EXPRESSION_H

#include "core/number.h"
#include "kernels/exact_sum.h"
#include "kernels/program.h"

typedef struct {
    Program program;
    DType wanted; /* --dtype, or DTYPE_NONE */
    Error error;  /* for expression_check */
} Expression;

typedef struct {
    DType dtype; /* the type that NumPy would give it */
    int node;
    bool stored;   /* the node still holds the type's stored bits */
    int bits;      /* an integer's magnitude is at most 2^bits */
    bool literal;  /* a bare number: it has no node yet, and adopts the other operand's type */
    Number number; /* if literal */
} Value;

Expression expression_begin(DType wanted, uint32_t overflow);

/* The program's next input. */
Value expression_input(Expression *expression, DType dtype, bool swapped);

/* The program's next input, a sum of type `dtype` held as f32, f64 or Triple. An integer held as a
 * float must be exact. */
Value expression_accumulator(Expression *expression, Kind kind, DType dtype);

Value expression_number(Number number);

/* A finished exact sum, as `dtype`. */
Value expression_exact_sum(Expression *expression, const ExactSum *sum, DType dtype);

Value expression_multiply(Expression *expression, Value a, Value b);
Value expression_add(Expression *expression, Value a, Value b);
Value expression_sqrt(Expression *expression, Value a);

/* The type of a sum of products of `a` and `b`: integers widen to 64 bits. */
DType product_sum_dtype(DType a, DType b);

/* Ends the program by storing `value` as the wanted type, or else as its own, and returns that. */
DType expression_store(Expression *expression, Value value);

/* Ends the program by summing a * b exactly, and sets `sum` to a zero of the right scale. */
void expression_sum_products(Expression *expression, Value a, Value b, ExactSum *sum);

/* Fails with ERROR_DATA if a number did not fit the type that the arithmetic gave it. */
bool expression_check(const Expression *expression, Error *error);

#endif
