/* The arithmetic of cumsum, in the common subset of C and OpenCL C. Each kind has a type for its
 * elements, for its sums and for its results. NAME_add takes in an element, and NAME_merge a sum.
 *
 * A line is cut into segments, at fixed positions. A result is the merge of the sum of all earlier
 * segments with the sum of its own so far. So a device can work on many segments at once, and still
 * give the host's bits. */

/* Integers whose sums cannot leave 64 bits. */
typedef i64 short_element, short_sum, short_result;
#define short_zero() ((i64)0)
#define short_add(sum, element) ((sum) + (element))
#define short_merge short_add
#define short_finish(sum) (sum)

typedef i64 signed_element;
typedef u64 unsigned_element;
typedef Wide signed_sum, signed_result, unsigned_sum, unsigned_result;

FUNCTION Wide signed_merge(Wide a, Wide b)
{
    return make_wide(a.low + b.low, a.high + b.high + (a.low + b.low < a.low));
}

#define signed_zero() make_wide(0, 0)
#define signed_add(sum, element) signed_merge(sum, make_wide((u64)(element), -(i64)((element) < 0)))
#define signed_finish(sum) (sum)
#define unsigned_zero signed_zero
#define unsigned_add(sum, element) signed_merge(sum, make_wide(element, 0))
#define unsigned_merge signed_merge
#define unsigned_finish signed_finish

#if HAS_FLOAT64
/* Engines make NaNs with differing bits. */
FUNCTION f64 plain_nan(f64 value)
{
    return value != value ? f64_from_bits((u64)0x7ff8 << 48) : value;
}

/* Only -0 leaves every number as it is, -0 too. */
typedef f32 single_element;
typedef f64 single_sum, single_result;
#define single_zero() (-0.0)
#define single_add(sum, element) ((sum) + (f64)(element))
#define single_merge single_add
#define single_finish plain_nan

/* The rounded sum, and what the roundings lost (Knuth's TwoSum). */
typedef f64 double_element, double_result;
typedef struct {
    f64 rounded, lost;
} double_sum;

FUNCTION double_sum double_zero(void)
{
    double_sum zero = {-0.0, 0};
    return zero;
}

FUNCTION double_sum double_add(double_sum sum, f64 element)
{
    f64 rounded = sum.rounded + element;
    f64 taken = rounded - sum.rounded;
    double_sum next = {rounded, sum.lost + ((sum.rounded - (rounded - taken)) + (element - taken))};
    return next;
}

FUNCTION double_sum double_merge(double_sum a, double_sum b)
{
    a.lost += b.lost;
    return double_add(a, b.rounded);
}

/* What was lost is NaN once the sum is not finite, and as +0 it would turn -0. */
FUNCTION f64 double_finish(double_sum sum)
{
    return plain_nan(sum.rounded + (sum.lost < 0 || sum.lost > 0 ? sum.lost : -0.0));
}
#endif
