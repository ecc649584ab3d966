#include "formats/text/numeral.h"

#include <pthread.h>

static PowerOfTen powers[GREATEST_POWER - LEAST_POWER + 1];

/* Each step rounds down, but 60 spare bits keep the sum of those errors out of sight. */
static void tabulate_towards(int last)
{
    enum { TOP = 123 };
    __uint128_t fraction = (__uint128_t)1 << TOP;
    int exponent = -TOP;
    for (int power = 0, step = last < 0 ? -1 : 1; power != last + step; power += step) {
        powers[power - LEAST_POWER] =
            (PowerOfTen){(uint64_t)(fraction >> (TOP - 63)), exponent + TOP - 63};
        fraction = step > 0 ? fraction * 10 : fraction * 16 / 10;
        exponent -= step > 0 ? 0 : 4;
        for (; fraction >> (TOP + 1); exponent++)
            fraction >>= 1;
    }
}

static void tabulate(void)
{
    tabulate_towards(LEAST_POWER);
    tabulate_towards(GREATEST_POWER);
}

const PowerOfTen *powers_of_ten(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, tabulate);
    return powers;
}
