#include "kernels/filter/network.h"

#include <assert.h>
#include <string.h>

static void add_round(Network *network, int bit, int set, int distance)
{
    for (int low = 0; low + distance < network->wires; low++) {
        if ((low & bit) != set)
            continue;
        assert(network->comparators < MOST_COMPARATORS);
        network->comparator[network->comparators++] =
            (Comparator){(uint8_t)low, .high = (uint8_t)(low + distance)};
    }
}

/* Knuth's algorithm 5.2.2M. */
static void add_sorting(Network *network)
{
    int top = 1;
    while (2 * top < network->wires)
        top *= 2;
    for (int bit = top; bit > 0; bit /= 2) {
        add_round(network, bit, 0, bit);
        for (int other = top; other > bit; other /= 2)
            add_round(network, bit, bit, other - bit);
    }
}

void network_init(Network *network, int wires, int rank)
{
    *network = (Network){wires, .rank = rank};
    add_sorting(network);
    bool is_needed[MOST_WIRES] = {0};
    is_needed[rank] = true;
    int first = network->comparators;
    for (int i = network->comparators - 1; i >= 0; i--) {
        Comparator own = network->comparator[i];
        own.needs_low = is_needed[own.low];
        own.needs_high = is_needed[own.high];
        if (!own.needs_low && !own.needs_high)
            continue;
        is_needed[own.low] = is_needed[own.high] = true;
        network->comparator[--first] = own;
    }
    network->comparators -= first;
    memmove(network->comparator, network->comparator + first,
            (size_t)network->comparators * sizeof(Comparator));
}
