/* The rules of the operators that turn integers into labels and indexes. One that is out of range
 * is a fault of the program. */
#ifndef KERNELS_CHECKED_INDEXES_H
#define KERNELS_CHECKED_INDEXES_H

#include "kernels/operators.h"

/* in[0] as the int32 label of one of in[1] groups. */
Value checked_label(Expression *expression, const Operator *self, const Value *in);

/* in[0] as an int32 index, counted from the front, along an axis of in[1] elements. */
Value checked_index(Expression *expression, const Operator *self, const Value *in);

#endif
