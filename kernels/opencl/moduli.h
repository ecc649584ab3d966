/* The moduli of products by residues, and the tables with which cl/int8_residues.cl takes numbers
 * apart and puts them together again. */
#ifndef KERNELS_OPENCL_MODULI_H
#define KERNELS_OPENCL_MODULI_H

#include "core/text.h"

#include <stdint.h>

enum { MOST_LIMBS = 4, LIMB_BITS = 42 };

/* Coprime numbers up to 256, largest first. A product uses the first few. */
typedef struct {
    const int *modulus;
    int count;
    int parts; /* 2 if they are for complex numbers: then -1 is a square under each */
    int limbs;
} Moduli;

extern const Moduli FLOAT_MODULI, COMPLEX_MODULI, INTEGER_MODULI;

/* The logarithm of the product of the first `count`. */
double moduli_bits(const Moduli *moduli, int count);

/* A whole number. Each limb weighs 2^LIMB_BITS times the one before, and all but the last are at
 * most half of that in magnitude. */
typedef struct {
    int64_t limb[MOST_LIMBS];
} Limbs;

Limbs moduli_product(const Moduli *moduli, int count);

/* A number is congruent, under the product of the first `count` moduli, to the sum of its residues
 * times these. For the real part of a complex one, each is the sum of that modulus's two residues,
 * and for the imaginary part their difference. */
Limbs moduli_weight(const Moduli *moduli, int count, int index, int part);

/* Appends the tables as OpenCL C, which must follow cl/int8_task.cl. */
void moduli_add_source(Text *source, const Moduli *moduli);

#endif
