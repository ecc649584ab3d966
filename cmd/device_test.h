/* `devices --test`: runs a small job for each kind of kernel, and tells how its trials went. */
#ifndef CMD_DEVICE_TEST_H
#define CMD_DEVICE_TEST_H

#include "cmd/options.h"
#include "kernels/features.h"

enum { KERNEL_KINDS = 27 };

typedef struct {
    const char *kind;
    const char *result; /* "passed", "on the host", "wrong" or "failed" */
    char cause[256];    /* may be empty */
} DeviceTest;

/* Tests kind number `kind` on the device with that index. False if it is wrong, or failed. */
bool device_test(int index, Features features, int kind, const Options *options, DeviceTest *test);

#endif
