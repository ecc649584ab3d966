/* From elements to keys and back, in the common subset of C and OpenCL C. A NaN becomes the
 * greatest key. Define ELEMENT as a signed type, GREATEST, and NAMED for the functions. */

FUNCTION ELEMENT NAMED(unfold_sign)(ELEMENT bits)
{
    return (ELEMENT)(bits < 0 ? bits ^ GREATEST : bits);
}

FUNCTION ELEMENT NAMED(key_of)(ELEMENT bits, Coding coding)
{
    if (coding.infinity == 0)
        return (ELEMENT)(bits ^ (ELEMENT)coding.flip);
    ELEMENT key = (ELEMENT)(NAMED(unfold_sign)(bits) ^ (ELEMENT)coding.flip);
    return (ELEMENT)((bits & GREATEST) > (ELEMENT)coding.infinity ? GREATEST : key);
}

FUNCTION ELEMENT NAMED(element_of)(ELEMENT key, Coding coding)
{
    ELEMENT bits = (ELEMENT)(key ^ (ELEMENT)coding.flip);
    if (coding.infinity == 0)
        return bits;
    ELEMENT quiet_nan = (ELEMENT)(coding.infinity | coding.infinity >> 1);
    return (ELEMENT)(key == GREATEST ? quiet_nan : NAMED(unfold_sign)(bits));
}
