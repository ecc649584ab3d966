/* Tiles are collected in order, so every slot is held about equally long, and a device's share of
 * the tiles is its share of the held slots. Taking whichever slot is free would thus run at the
 * slowest device's pace. */
#include "pipeline/run/slot_dealer.h"

#include <math.h>
#include <stdlib.h>

/* A first launch is slow, so a device is judged by the better of two. */
enum { FIRST_SAMPLES = 2 };
/* A new time counts for one part in so many. */
enum { SMOOTHING = 4 };
/* A device that gets nothing is tried again when that costs one part in so many of the time. */
enum { TRIAL_SHARE = 50 };
/* For a driver whose clock is too coarse to time a tile. */
#define SHORTEST_SECONDS 1e-6

bool slot_dealer_open(SlotDealer *dealer, int devices, int lead, int slots)
{
    *dealer = (SlotDealer){devices, lead, .slots = slots};
    for (int device = 0; device < devices; device++) {
        int *stack = dealer->hand[device].free = calloc((size_t)slots, sizeof(int));
        if (!stack)
            return false;
        for (int i = 0; i < slots; i++)
            stack[i] = i * devices + device;
    }
    return true;
}

void slot_dealer_close(SlotDealer *dealer)
{
    for (int device = 0; device < dealer->devices; device++)
        free(dealer->hand[device].free);
}

static bool is_timed(const Hand *hand)
{
    return hand->samples >= FIRST_SAMPLES;
}

static bool is_due_a_trial(const Hand *hand)
{
    return hand->held == 0 && (!is_timed(hand) || hand->idle > TRIAL_SHARE * hand->seconds);
}

static double finishing_seconds(const Hand *hand)
{
    return (hand->held + 1) * hand->seconds;
}

static Hand *choose(SlotDealer *dealer)
{
    Hand *best = &dealer->hand[dealer->lead];
    for (int i = 0; i < dealer->devices; i++) {
        Hand *hand = &dealer->hand[(dealer->lead + i) % dealer->devices];
        if (is_due_a_trial(hand)) {
            hand->on_trial = true;
            return hand;
        }
        if (is_timed(hand) && is_timed(best) && finishing_seconds(hand) < finishing_seconds(best))
            best = hand;
    }
    return best;
}

int slot_dealer_take(SlotDealer *dealer)
{
    Hand *hand = choose(dealer);
    if (hand->held == dealer->slots)
        return -1;
    for (int device = 0; device < dealer->devices; device++)
        dealer->hand[device].idle += hand->seconds;
    hand->idle = 0;
    return hand->free[hand->held++];
}

void slot_dealer_give_back(SlotDealer *dealer, int slot)
{
    Hand *hand = &dealer->hand[slot % dealer->devices];
    hand->free[--hand->held] = slot;
}

static double length_of(Interval time)
{
    return time.end - time.start;
}

void slot_dealer_time(SlotDealer *dealer, int slot, const Outcome *outcome)
{
    Hand *hand = &dealer->hand[slot % dealer->devices];
    /* The three overlap from tile to tile, so the longest sets the pace. */
    double seconds = fmax(fmax(length_of(outcome->upload), length_of(outcome->download)),
                          fmax(length_of(outcome->kernel), SHORTEST_SECONDS));
    if (!is_timed(hand))
        hand->seconds = hand->samples++ ? fmin(hand->seconds, seconds) : seconds;
    else
        hand->seconds += (seconds - hand->seconds) / (hand->on_trial ? 1 : SMOOTHING);
    hand->on_trial = false;
}
