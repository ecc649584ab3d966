/* Keys are unsigned integers, as wide as the values, that sort as those do: -0.0 just before 0.0,
 * and every NaN last. In the common subset of C and OpenCL C. */

typedef struct {
    u64 flip;     /* the sign bit of a type that has one */
    u64 negative; /* the other bits of a float; else 0 */
    u64 infinity; /* the bits of a float's; else 0 */
    u64 bytes;
} KeyRule;

#define ORDER_KEY(Bits)                                                           \
    FUNCTION bool is_nan_##Bits(Bits bits, KeyRule rule)                          \
    {                                                                             \
        return (Bits)(bits & (Bits)rule.negative) > (Bits)rule.infinity;          \
    }                                                                             \
    FUNCTION Bits order_key_##Bits(Bits bits, KeyRule rule)                       \
    {                                                                             \
        Bits sign = (Bits)(0 - (bits >> (8 * sizeof(Bits) - 1)));                 \
        Bits key = (Bits)(bits ^ (Bits)rule.flip ^ (sign & (Bits)rule.negative)); \
        return is_nan_##Bits(bits, rule) ? (Bits)-1 : key;                        \
    }
ORDER_KEY(u8)
ORDER_KEY(u16)
ORDER_KEY(u32)
ORDER_KEY(u64)

/* The bits of the value that has this key. */
FUNCTION u64 order_key_bits(u64 key, KeyRule rule)
{
    return key ^ rule.flip ^ (key & rule.flip ? 0 : rule.negative);
}
