/* What reductions are made of, in the common subset of C and OpenCL C. A fold's state is a few
 * words that start as zeros. NAME_add takes in one element, and NAME_merge another state. */

#define PLAIN_FOLD(name, Word, Value, combined)          \
    FUNCTION void name##_merge(Word s[], const Word t[]) \
    {                                                    \
        s[0] = (combined);                               \
    }                                                    \
    FUNCTION void name##_add(Word s[], Value a, Value b) \
    {                                                    \
        Word t = (Word)a;                                \
        name##_merge(s, &t);                             \
    }

PLAIN_FOLD(count, i64, u8, s[0] + t[0])
PLAIN_FOLD(sum_i64, i64, i64, s[0] + t[0])
PLAIN_FOLD(max_u8, u8, u8, s[0] < t[0] ? t[0] : s[0])
PLAIN_FOLD(max_u16, u16, u16, s[0] < t[0] ? t[0] : s[0])
PLAIN_FOLD(max_u32, u32, u32, s[0] < t[0] ? t[0] : s[0])
PLAIN_FOLD(max_u64, u64, u64, s[0] < t[0] ? t[0] : s[0])

/* The low and high halves of a 128-bit sum. */
FUNCTION void sum_wide_merge(u64 *s, const u64 *t)
{
    s[0] += t[0];
    s[1] += t[1] + (s[0] < t[0]);
}

FUNCTION void sum_wide_add(u64 *s, Wide a, Wide b)
{
    u64 t[] = {a.low, (u64)a.high};
    sum_wide_merge(s, t);
}

FUNCTION Wide join_wide(Check *check, u64 low, u64 high)
{
    return make_wide(low, (i64)high);
}

/* The greatest key, with a second key to break ties. */
FUNCTION void max_pair_add(u64 *s, u64 a, u64 b)
{
    u64 tied = a == s[0] && b > s[1] ? b : s[1];
    s[1] = a > s[0] ? b : tied;
    s[0] = a > s[0] ? a : s[0];
}

FUNCTION void max_pair_merge(u64 *s, const u64 *t)
{
    max_pair_add(s, t[0], t[1]);
}

/* Keys are unsigned integers that sort as their values do, or in reverse if `flip` is all ones. A
 * NaN gets the lowest key to be ignored, or the highest to win. */
#define FLOAT_KEYS(F, Bits, top)                                                         \
    FUNCTION Bits key_##F(Check *check, F a, Bits flip, Bits nan_key)                    \
    {                                                                                    \
        Bits bits = bits_of_##F(a);                                                      \
        return isnan(a) ? nan_key : bits ^ flip ^ (bits & (top) ? ~(Bits)0 : (top));     \
    }                                                                                    \
    FUNCTION F from_key_##F(Check *check, Bits key, Bits flip)                           \
    {                                                                                    \
        key ^= flip;                                                                     \
        F value = F##_from_bits(key ^ (key & (top) ? (top) : ~(Bits)0));                 \
        return isnan(value) ? F##_from_bits(~(Bits)0 >> 1 & ~QUIET_PAYLOAD_##F) : value; \
    }

#define TOP_BIT ((u64)1 << 63)
#define QUIET_PAYLOAD_f32 (((u32)1 << 22) - 1)
#define QUIET_PAYLOAD_f64 (((u64)1 << 51) - 1)

FLOAT_KEYS(f32, u32, (u32)1 << 31)
UNARY(u64, widen_key, u32, a)

FUNCTION u64 key_i64(Check *check, i64 a, u64 flip)
{
    return (u64)a ^ TOP_BIT ^ flip;
}

FUNCTION i64 from_key_i64(Check *check, u64 key, u64 flip)
{
    return (i64)(key ^ TOP_BIT ^ flip);
}

/* A Wide's key has 65 bits. The last one leads the second key, above the position. */
FUNCTION u64 key_wide(Check *check, Wide a, u64 flip)
{
    return (a.high < 0 ? a.low >> 1 ^ TOP_BIT >> 1 : (a.low >> 1) + (TOP_BIT >> 1)) ^ flip;
}

/* The earliest position gets the highest key. */
UNARY(u64, position_key, i64, ~(u64)a & ~TOP_BIT)

FUNCTION u64 second_key_wide(Check *check, Wide a, u64 flip, u64 position)
{
    return (a.low ^ flip) << 63 | position;
}

FUNCTION Wide from_key_wide(Check *check, u64 key, u64 second, u64 flip)
{
    key ^= flip;
    return make_wide((key << 1 | (second ^ flip) >> 63) ^ TOP_BIT, key < TOP_BIT >> 1 ? -1 : 0);
}

FUNCTION i64 from_position_key(Check *check, u64 second, u64 key_of_a_number)
{
    fault_if(check, key_of_a_number == 0, FAULT_ONLY_NANS);
    return (i64)(~second & ~TOP_BIT);
}

#if HAS_FLOAT64
FLOAT_KEYS(f64, u64, TOP_BIT)
PLAIN_FOLD(sum_f32, f64, f32, s[0] + t[0])

/* The rounded sum, and what the roundings lost (Knuth's TwoSum). */
FUNCTION void sum_f64_add(f64 *s, f64 a, f64 b)
{
    f64 sum = s[0] + a;
    f64 taken = sum - s[0];
    s[1] += (s[0] - (sum - taken)) + (a - taken);
    s[0] = sum;
}

FUNCTION void sum_f64_merge(f64 *s, const f64 *t)
{
    sum_f64_add(s, t[0], 0);
    s[1] += t[1];
}

/* What was lost means nothing once the sum is not finite. */
BINARY(f64, join_f64, fabs(a) < (f64)INFINITY && !isnan(b) ? a + b : a)

/* Welford's and Chan's updates, leaving NaNs out. They work on the distances from a first element,
 * so that a large mean costs no accuracy. The squares are a sum_f64. An element is a + b, where
 * b is what float64 lost of an integer. */
enum { MOMENT_COUNT, MOMENT_ORIGIN, MOMENT_MEAN, MOMENT_SQUARES };

/* Keeps the mean finite, so that a variance that overflows is an infinity and not a NaN. */
FUNCTION f64 bounded(f64 distance)
{
    distance = distance > 0x1p1000 ? 0x1p1000 : distance;
    return distance < -0x1p1000 ? -0x1p1000 : distance;
}

FUNCTION void moments_add(f64 *s, f64 a, f64 b)
{
    s[MOMENT_ORIGIN] = s[MOMENT_COUNT] == 0 ? a : s[MOMENT_ORIGIN];
    /* a * 0 makes an infinite element give NaN. */
    f64 distance = isnan(a) ? 0 : bounded(a - s[MOMENT_ORIGIN] + b - s[MOMENT_MEAN]) + a * 0;
    f64 step = distance * (1 / (s[MOMENT_COUNT] + 1));
    s[MOMENT_COUNT] += isnan(a) ? 0 : 1;
    s[MOMENT_MEAN] += step;
    sum_f64_add(s + MOMENT_SQUARES, distance * (distance - step), 0);
}

FUNCTION void moments_merge(f64 *s, const f64 *t)
{
    bool both = (s[MOMENT_COUNT] != 0) & (t[MOMENT_COUNT] != 0);
    f64 origins = t[MOMENT_ORIGIN] - s[MOMENT_ORIGIN];
    f64 distance = both ? bounded(origins + (t[MOMENT_MEAN] - s[MOMENT_MEAN])) : 0;
    f64 step = both ? distance * (t[MOMENT_COUNT] / (s[MOMENT_COUNT] + t[MOMENT_COUNT])) : 0;
    sum_f64_merge(s + MOMENT_SQUARES, t + MOMENT_SQUARES);
    sum_f64_add(s + MOMENT_SQUARES, distance * step * s[MOMENT_COUNT], 0);
    s[MOMENT_ORIGIN] = s[MOMENT_COUNT] == 0 ? t[MOMENT_ORIGIN] : s[MOMENT_ORIGIN];
    s[MOMENT_MEAN] = s[MOMENT_COUNT] == 0 ? t[MOMENT_MEAN] : s[MOMENT_MEAN] + step;
    s[MOMENT_COUNT] += t[MOMENT_COUNT];
}

FUNCTION f64 check_weight(Check *check, f64 weight)
{
    fault_if(check, weight < 0, FAULT_NEGATIVE_WEIGHT);
    return weight;
}

/* West's update, for an element a of weight b. The count is the sum of the weights. */
FUNCTION void weighted_moments_add(f64 *s, f64 a, f64 b)
{
    f64 before = s[MOMENT_COUNT];
    s[MOMENT_ORIGIN] = before == 0 ? a : s[MOMENT_ORIGIN];
    f64 distance = b == 0 ? 0 : bounded(a - s[MOMENT_ORIGIN] - s[MOMENT_MEAN]) + a * 0;
    f64 step = b == 0 ? 0 : distance * (b / (before + b));
    s[MOMENT_COUNT] += b;
    s[MOMENT_MEAN] += step;
    sum_f64_add(s + MOMENT_SQUARES, distance * step * before, 0);
}

FUNCTION void weighted_moments_merge(f64 *s, const f64 *t)
{
    moments_merge(s, t);
}
#endif
