/* Typed values in a program under construction, and the conversions between them: NumPy's types,
 * with exact integers. */
#ifndef KERNELS_EXPRESSION_H
#define KERNELS_EXPRESSION_H

#include "core/fill.h"
#include "kernels/program.h"

typedef struct {
    Program *program;
    DType output;       /* --dtype, or DTYPE_NONE */
    DType wanted;       /* the same as arithmetic sees it: of a complex type, its parts' */
    const Fill *fill;   /* for expression_store; may be NULL */
    bool has_stand_ins; /* some constants are not the real ones, so their values are no misuse */
    Error error;        /* the first misuse; building goes on harmlessly after it */
} Expression;

/* A number as Python has it. */
typedef struct {
    bool is_float;
    bool is_complex; /* then is_float is set too */
    double real;     /* always set; rounded if the number is a large integer */
    Wide integer;    /* all 128 bits count */
    double imaginary;
} Literal;

/* What is sure of an integer's node. */
typedef enum {
    RANGE_EXACT,    /* it lies from -2^63 to 2^64 - 1 */
    RANGE_TRUE,     /* it may lie beyond, but all its 128 bits are right */
    RANGE_LOW_BITS, /* beyond that range only its sign and low 64 bits are right */
    RANGE_UNKNOWN,  /* beyond that range it is merely marked as being so */
} Range;

/* Up to so many bits, arithmetic in an int and in an i64 is safe. */
enum { SHORT_BITS = 30, I64_BITS = 62 };

typedef struct {
    DType dtype; /* the type that NumPy would give it */
    int node;
    bool
        stored; /* the node holds the type's stored bits; so if it is complex, or a bool (0 or 1) */
    int bits;   /* an integer's magnitude is at most 2^bits */
    Range range;
    bool is_difference; /* or made from one: likely to be negative, whatever its type */
    bool has_estimate;
    int estimate; /* an f64 node, which stands in as a float for an integer beyond the exact range
                   */
    bool weak;    /* a plain number, which adopts the other operand's type; always a constant */
    bool literal; /* a weak number that was written out */
    double real;  /* if literal */
} Value;

/* Empties `program`, and borrows it. */
Expression expression_begin(Program *program, DType output, uint32_t overflow);

/* Fails with the first misuse, or with ERROR_USAGE if the program grew too large. */
bool expression_check(const Expression *expression, Error *error);

void expression_fail(Expression *expression, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* An array's stored elements, as the input with this tag. */
Value expression_input(Expression *expression, DType dtype, bool swapped, int tag);

/* An input that is a sum of type `dtype`, held as f32, f64 or Triple, or as two floats if it is
 * complex. An integer held as a float must be exact. */
Value expression_accumulator(Expression *expression, Kind kind, DType dtype, int tag);

/* The kind of that whole input. */
Kind accumulator_kind(Kind kind, DType dtype);

Literal literal_from_number(Number number);
Value expression_literal(Expression *expression, Literal literal);
Value expression_integer(Expression *expression, int64_t integer);
Value expression_real(Expression *expression, double real);

/* A constant as a plain number. */
Value expression_weaken(Expression *expression, Value value);

Kind expression_kind(const Expression *expression, Value value);

/* float16 is computed as float32. */
DType computed_dtype(DType dtype);

/* The type in which NumPy combines two real values. */
DType common_dtype(Value a, Value b);

/* The type of a function like sqrt of `dtype`, widened by --dtype. */
DType expression_float_dtype(const Expression *expression, DType dtype);

/* The type of a sum of products of `a` and `b`: integers widen to 64 bits. */
DType product_sum_dtype(DType a, DType b);

/* One operation's instruction for each kind of number. */
typedef struct {
    Opcode i64, wide, f32, f64;
} Family;

Opcode family_member(Family family, Kind kind);

/* The parts of a complex value, as floats. Those of a plain number are plain numbers. */
Value expression_real_part(Expression *expression, Value value);
Value expression_imaginary_part(Expression *expression, Value value);

/* The value of a complex `dtype` with these real values as its parts. */
Value expression_complex(Expression *expression, Value real, Value imaginary, DType dtype);

/* Returns a real value as it is. A complex one is a misuse, and something real stands in for it.
 * The functions from here to bool_value take only real values. */
Value expression_require_real(Expression *expression, Value value);

/* Gives the value a node of kind i64, Wide, f32 or f64. */
Value expression_load(Expression *expression, Value value);

/* The same, for a value that must be exact: an integer beyond 64 bits is a fault. */
Value expression_exact(Expression *expression, Value value);

/* `dtype` is float32 or float64. */
Value expression_as_float(Expression *expression, Value value, DType dtype);

/* What float64 loses of a value, as a float64. */
Value expression_rounding_loss(Expression *expression, Value value);

/* Of an integer that is loaded. */
Value expression_as_wide(Expression *expression, Value value);

/* A bool: whether the value is not zero. */
Value expression_truth(Expression *expression, Value value);

/* A bool for a node that is 0 or 1. */
Value bool_value(int node);

/* The stored bits of an i64 that is known to lie within its type. */
Value expression_truncate(Expression *expression, Value value);

/* Floats become integers by rounding to nearest. Making a complex value real is a misuse. */
Value expression_convert(Expression *expression, Value value, DType dtype);

/* As NumPy casts: floats become integers by truncation. */
Value expression_cast(Expression *expression, Value value, DType dtype);

/* Adds an output that stores the value as it is, and returns its number. */
int expression_hold(Expression *expression, Value value);

/* Ends the program by storing `value` as the output type, or else as its own, and returns that.
 * A fill value that the type cannot hold is a misuse. */
DType expression_store(Expression *expression, Value value);

#endif
