/* From ranks and keys to NumPy's "linear" quantile, in the common subset of C and OpenCL C. */

/* It lies `weight` of the way from the element of that rank to the next. */
typedef struct {
    i64 rank;
    f64 weight;
} Position;

FUNCTION Position quantile_position(f64 fraction, i64 count)
{
    f64 place = (f64)(count - 1) * fraction;
    Position position = {(i64)place, place - (f64)(i64)place};
    return position;
}

FUNCTION f64 key_value(u64 key, KeyRule rule)
{
    if (!rule.negative)
        return rule.flip ? (f64)(i64)(key - rule.flip) : (f64)key;
    u64 bits = order_key_bits(key, rule);
    return rule.bytes == 4 ? (f64)f32_from_bits((u32)bits) : f64_from_bits(bits);
}

/* NumPy's steps, but next to an infinity those would give NaN where the answer is plain. */
FUNCTION f64 quantile_between(f64 low, f64 high, f64 weight, bool is_median)
{
    if (weight == 0 || low == high)
        return low;
    f64 gap = high - low;
    f64 value = is_median      ? (low + high) / 2
                : weight < 0.5 ? low + gap * weight
                               : high - gap * (1 - weight);
    if (isfinite(value))
        return value;
    value = low * (1 - weight) + high * weight;
    return isnan(value) ? f64_from_bits((u64)0x7ff8 << 48) : value;
}
