#include "kernels/opencl/moduli.h"

#include "core/sizes.h"

#include <inttypes.h>
#include <math.h>

static const int ANY[] = {256, 255, 253, 251, 247, 241, 239, 233, 229, 227,
                          223, 217, 211, 199, 197, 193, 191, 181, 179};

/* With s^2 = -1, re + s im and re - s im each multiply like the complex number. So its product
 * takes two real ones, where other moduli need three. */
static const int SPLITTING[] = {241, 233, 229, 221, 205, 197, 193, 181, 173,
                                157, 149, 137, 113, 109, 101, 97,  89};

/* Floats are rounded to fewer than 63 bits, so more moduli would not help them. */
const Moduli FLOAT_MODULI = {ANY, 16, 1, 3};
const Moduli COMPLEX_MODULI = {SPLITTING, COUNT_OF(SPLITTING), 2, 3};
const Moduli INTEGER_MODULI = {ANY, COUNT_OF(ANY), 1, 4};

double moduli_bits(const Moduli *moduli, int count)
{
    double bits = 0;
    for (int i = 0; i < count; i++)
        bits += log2(moduli->modulus[i]);
    return bits;
}

/* The residue from -modulus / 2 up. */
static int64_t nearest(int64_t value, int64_t modulus)
{
    return (value % modulus + modulus + modulus / 2) % modulus - modulus / 2;
}

static int64_t times_power_of_two(int64_t value, int exponent, int modulus)
{
    for (int i = 0; i < exponent; i++)
        value = 2 * value % modulus;
    return nearest(value, modulus);
}

static int64_t inverse(int64_t value, int modulus)
{
    int64_t found = 1;
    while (nearest(found * value, modulus) != 1)
        found++;
    return nearest(found, modulus);
}

static int64_t root_of_minus_one(int modulus)
{
    int64_t root = 1;
    while ((root * root + 1) % modulus != 0)
        root++;
    return root;
}

/* Times the first `count` moduli, but for one. */
static Limbs times_moduli(int64_t value, const Moduli *moduli, int count, int left_out)
{
    const int64_t base = INT64_C(1) << LIMB_BITS;
    Limbs number = {{value}};
    for (int i = 0; i < count; i++) {
        int64_t carry = 0;
        for (int j = 0; i != left_out && j < moduli->limbs; j++) {
            int64_t whole = number.limb[j] * moduli->modulus[i] + carry;
            number.limb[j] = j + 1 < moduli->limbs ? nearest(whole, base) : whole;
            carry = (whole - number.limb[j]) / base;
        }
    }
    return number;
}

Limbs moduli_product(const Moduli *moduli, int count)
{
    return times_moduli(1, moduli, count, -1);
}

Limbs moduli_weight(const Moduli *moduli, int count, int index, int part)
{
    int modulus = moduli->modulus[index];
    int64_t others = moduli->parts * (part ? root_of_minus_one(modulus) : 1);
    for (int i = 0; i < count; i++)
        others = i == index ? others : others * moduli->modulus[i] % modulus;
    return times_moduli(inverse(others, modulus), moduli, count, index);
}

/* Makes a weighted sum of up to 16 bytes the bits of a float over 2^23, less `excess`. */
static uint32_t bias(int64_t excess, int modulus)
{
    enum { BITS_OF_2_TO_THE_23 = 0x4b000000, MARGIN = (1 << 19) + 256 };
    return (uint32_t)(BITS_OF_2_TO_THE_23 + MARGIN +
                      nearest(-(excess + (1 << 23) + MARGIN), modulus));
}

/* The plane of re + `unit` im. Kernels make signed numbers unsigned by flipping their top bits. */
static void add_plane(Text *source, int modulus, int64_t unit)
{
    uint32_t weight[4] = {0};
    for (int byte = 0; byte < 16; byte++)
        weight[byte / 4] |=
            (uint32_t)(uint8_t)times_power_of_two(byte < 8 ? 1 : unit, byte % 8 * 8, modulus)
            << byte % 4 * 8;
    text_printf(source, "{{%uU, %uU, %uU, %uU}, {%uU, %uU, %uU}, %d, %aF},\n", weight[0], weight[1],
                weight[2], weight[3], bias(0, modulus),
                bias(times_power_of_two(1 + unit, 63, modulus), modulus),
                bias(times_power_of_two(1, 31, modulus), modulus), modulus,
                (double)(1.0F / (float)modulus));
}

static void add_limbs(Text *source, const Moduli *moduli, Limbs number)
{
    for (int i = 0; i < moduli->limbs; i++)
        text_printf(source, "%s%" PRId64 ".0", i ? ", " : "{", number.limb[i]);
    text_add(source, "},");
}

void moduli_add_source(Text *source, const Moduli *moduli)
{
    text_printf(source, "#define MOST_MODULI %d\n#define LIMBS %d\n#define LIMB_BITS %d\n",
                moduli->count, moduli->limbs, LIMB_BITS);
    text_add(source, "constant Plane PLANES[] = {\n");
    for (int i = 0; i < moduli->count; i++) {
        int64_t unit = moduli->parts == 2 ? root_of_minus_one(moduli->modulus[i]) : 0;
        for (int part = 0; part < moduli->parts; part++)
            add_plane(source, moduli->modulus[i], part ? -unit : unit);
    }
    text_add(source, "};\nconstant float MODULI_BITS[] = {");
    for (int count = 0; count <= moduli->count; count++)
        text_printf(source, "%.6fF, ", moduli_bits(moduli, count));
    text_add(source, "};\nconstant double PRODUCT_INVERSE[] = {");
    for (int count = 0; count <= moduli->count; count++)
        text_printf(source, "%.9e, ", exp2(-moduli_bits(moduli, count)));
    text_add(source, "};\nconstant double PRODUCT[][LIMBS] = {");
    for (int count = 0; count <= moduli->count; count++)
        add_limbs(source, moduli, moduli_product(moduli, count));
    text_add(source, "};\nconstant double WEIGHTS[][PARTS][LIMBS] = {");
    for (int count = 1; count <= moduli->count; count++) {
        for (int index = 0; index < count; index++) {
            text_add(source, "\n{");
            for (int part = 0; part < moduli->parts; part++)
                add_limbs(source, moduli, moduli_weight(moduli, count, index, part));
            text_add(source, "},");
        }
    }
    text_add(source, "};\n");
}
