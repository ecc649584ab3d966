/* The first half of a reduction: folds that gather states from the elements. reduction_finish.h has
 * the second. */
#ifndef KERNELS_REDUCTION_H
#define KERNELS_REDUCTION_H

#include "kernels/exact_sum.h"
#include "kernels/expression.h"
#include "kernels/work.h"

typedef enum {
    REDUCER_SUM,
    REDUCER_MEAN,
    REDUCER_VAR,
    REDUCER_STD,
    REDUCER_MIN,
    REDUCER_MAX,
    REDUCER_ARGMIN,
    REDUCER_ARGMAX,
    REDUCER_ANY,
    REDUCER_ALL,
    REDUCER_COUNT_NONZERO,
    REDUCER_DOT,   /* of two whole arrays */
    REDUCER_TALLY, /* of a whole array of bin numbers; its states are its result */
} Reducer;

enum { MAX_BINS = 1024, NO_OUTPUT = -1 };

typedef struct {
    Reducer reducer;
    bool skips_nan;
    double ddof;
    int bins;
    bool is_weighted; /* of a mean, var or std, whose second argument is then the weights */
    bool is_local;    /* its states never leave their tile, so parts need no name for them */
} ReductionRule;

typedef struct {
    ReductionRule rule;
    Value element;      /* as it was folded; of a complex one, the real part */
    Kind kind;          /* of its node */
    DType dtype;        /* NumPy's, of the result */
    int output;         /* of the folding program */
    int count_output;   /* of the elements that are not NaN, or of the weights; or NO_OUTPUT */
    DType factor_dtype; /* of dot's second array */
    bool is_as_stored;  /* the elements were, so they lie within their type */
    /* For complex elements; else NO_OUTPUT. In a dot of two complex arrays, each part is the total
     * of two exact sums. */
    int imaginary_output, added_output, imaginary_added_output;
    bool is_as_narrow; /* each state is one element's stored bits, flipped to sort as a key */
    bool is_grouped;   /* each result has a length of its own, which reduction_members gives */
} ReductionState;

bool reduction_rules_equal(const ReductionRule *a, const ReductionRule *b);

bool reducer_seeks_position(Reducer reducer);

/* Adds the folds to a program. `length` is the elements in each result, or LENGTH_UNKNOWN. If the
 * rule needs an element's position among them, that is the input with `position_tag`. */
ReductionState reduction_fold(Expression *expression, ReductionRule rule, const Value *argument,
                              int64_t length, bool whole, int position_tag);

#endif
