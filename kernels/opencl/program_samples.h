/* Makes up elements for a program, on which every sound device must agree with the host. */
#ifndef KERNELS_OPENCL_PROGRAM_SAMPLES_H
#define KERNELS_OPENCL_PROGRAM_SAMPLES_H

#include "kernels/opencl/trial.h"

enum { MOST_SAMPLES = 96, MOST_FAULTY = 12, SAMPLE_ROOM = MOST_SAMPLES + MOST_FAULTY };

/* How well a node's value is known. Library functions make it differ between engines. */
typedef enum { KNOWN_EXACTLY, KNOWN_ROUGHLY, KNOWN_NOT } Knowledge;

/* What is known roughly is at least so near, relative to its size. */
#define ROUGH_PRECISION 0x1p-6

/* The value of any node. */
typedef Triple NodeValue;

typedef struct {
    const Program *program;
    Knowledge *knowledge; /* for each node */
    bool may_fault;       /* on the samples, by what is not known */
    int count;
    NodeValue *input;  /* [sample][input] */
    NodeValue *output; /* [sample][output][2]: its node's value, and its second's */
    int faulty;        /* so many more inputs, from sample number MOST_SAMPLES on, must fault */
    u32 fault[MOST_FAULTY]; /* in these ways */
} Samples;

/* There may be few or none, if the program faults on most values. Position inputs count them. */
bool samples_make(Samples *samples, const Program *program, Trial *trial);

Knowledge samples_knowledge(const Samples *samples, const Output *output);

#endif
