#include "kernels/opencl/devices.h"

#include "cmd/commands.h"
#include "cmd/console.h"
#include "cmd/device_test.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void add_json(Text *out, int index, const Device *device)
{
    text_printf(out, "%s\n  {\"index\": %d, \"name\": ", index ? "," : "", index);
    text_add_json(out, device->name);
    text_printf(out, ", \"type\": \"%s\", \"platform\": ", device->type);
    text_add_json(out, device->platform);
    text_printf(out,
                ", \"compute_units\": %d, \"max_work_group\": %" PRId64
                ", \"global_memory\": %" PRId64 ", \"local_memory\": %" PRId64 ", \"float64\": %s",
                device->compute_units, device->max_work_group, device->global_memory,
                device->local_memory, device->features.float64 ? "true" : "false");
}

static void add_lines(Text *out, int index, const Device *device)
{
    text_printf(out, "%d: ", index);
    text_add_printable(out, device->name);
    text_printf(out, " (%s, ", device->type);
    text_add_printable(out, device->platform);
    text_printf(out,
                ")\n   %d compute units, work-groups of up to %" PRId64
                ", %s global and %s local memory, %s\n",
                device->compute_units, device->max_work_group,
                size_text(device->global_memory).text, size_text(device->local_memory).text,
                device->features.float64 ? "float64" : "no float64");
}

/* Returns whether all passed. */
static bool add_tests_as_json(Text *out, int index, const Device *device, const Options *options)
{
    bool all_pass = true;
    text_add(out, ", \"driver\": ");
    text_add_json(out, device->driver);
    for (int kind = 0; kind < KERNEL_KINDS; kind++) {
        DeviceTest test;
        all_pass &= device_test(index, device->features, kind, options, &test);
        text_printf(out, "%s\"%s\": \"%s\"", kind ? ", " : ", \"kernels\": {", test.kind,
                    test.result);
    }
    text_add(out, "}");
    return all_pass;
}

/* What is known is printed before each test, since a driver may be slow, or crash. */
static bool add_table(Text *out, int index, const Device *device, const Options *options,
                      bool *all_pass, Error *error)
{
    const char *lacking = features_lacking(device->features, ALL_FEATURES);
    text_add(out, "   driver ");
    text_add_printable(out, device->driver);
    text_printf(out, ", which lacks %s\n", lacking ? lacking : "nothing");
    for (int kind = 0; kind < KERNEL_KINDS; kind++) {
        if (!console_print(out, error))
            return false;
        fflush(stdout);
        DeviceTest test;
        *all_pass &= device_test(index, device->features, kind, options, &test);
        text_printf(out, "   %-22s %s%s", test.kind, test.result, *test.cause ? ": " : "");
        text_add_printable(out, test.cause);
        text_add(out, "\n");
    }
    return true;
}

static bool is_chosen(int index, const Device *device, const Settings *settings)
{
    if (settings->device < 0)
        return settings->device != DEVICE_GPU || strcmp(device->type, "gpu") == 0;
    bool listed = false;
    for (int i = 0; i < settings->devices; i++)
        listed |= settings->device_list[i] == index;
    return listed;
}

static bool run(const Options *options, char *const *operands, int count, Error *error)
{
    (void)operands, (void)count;
    Device devices[MAX_DEVICES];
    int found = devices_list(devices);
    Text out = {0};
    text_add(&out, options->json ? "[" : "");
    bool all_pass = true;
    bool tested_any = false;
    for (int i = 0; i < found; i++) {
        bool tests = options->test && is_chosen(i, &devices[i], &options->settings);
        tested_any |= tests;
        if (options->json) {
            add_json(&out, i, &devices[i]);
            all_pass &= !tests || add_tests_as_json(&out, i, &devices[i], options);
            text_add(&out, "}");
        } else {
            add_lines(&out, i, &devices[i]);
            if (tests && !add_table(&out, i, &devices[i], options, &all_pass, error))
                return false;
        }
    }
    if (options->json)
        text_add(&out, found ? "\n]\n" : "]\n");
    else if (found == 0)
        text_add(&out, "No OpenCL device was found, so jobs run on the host.\n");
    if (!console_print(&out, error))
        return false;
    if (options->test && !tested_any)
        return fail(error, ERROR_UNAVAILABLE, "there is no %sdevice to test", found ? "such " : "");
    return all_pass ||
           fail(error, ERROR_UNAVAILABLE, "some kernels did not pass; please report this table");
}

const Command DEVICES_COMMAND = {
    "devices", "", "the OpenCL devices", 0, 0, OPTIONS_JSON | OPTIONS_DEVICES, run};
