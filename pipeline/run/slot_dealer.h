/* Hands out a ring's free slots. A slot belongs to a device, so this decides where a tile runs.
 * Not for two threads at once. */
#ifndef PIPELINE_RUN_SLOT_DEALER_H
#define PIPELINE_RUN_SLOT_DEALER_H

#include "kernels/engine.h"

typedef struct {
    int *free; /* a stack, so that the same few slots stay cached */
    int held;
    int samples;
    double seconds; /* for a tile */
    double idle;    /* the seconds of work that went to others since its last tile */
    bool on_trial;  /* its next time replaces `seconds` */
} Hand;

typedef struct {
    int devices, lead;
    int slots; /* of each device */
    Hand hand[MAX_MEMBERS];
} SlotDealer;

/* Slot S belongs to device S % `devices`. Device `lead` counts as the fastest until there are
 * times. False if memory runs out; close it in any case. */
bool slot_dealer_open(SlotDealer *dealer, int devices, int lead, int slots);
void slot_dealer_close(SlotDealer *dealer);

/* A slot of the device that should finish another tile first; or -1 if it is better to wait until
 * one is given back. */
int slot_dealer_take(SlotDealer *dealer);
void slot_dealer_give_back(SlotDealer *dealer, int slot);

/* Learns from a tile that computed something. */
void slot_dealer_time(SlotDealer *dealer, int slot, const Outcome *outcome);

#endif
