#include "kernels/opencl/devices.h"

#include "cmd/commands.h"
#include "cmd/console.h"
#include "cmd/device_test.h"

#include <inttypes.h>

static void add_json(Text *out, int index, const Device *device, const DeviceTest *test)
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
    if (test) {
        text_add(out, ", \"driver\": ");
        text_add_json(out, device->driver);
        for (int i = 0; i < KERNEL_KINDS; i++)
            text_printf(out, "%s\"%s\": \"%s\"", i ? ", " : ", \"kernels\": {", test[i].kind,
                        test[i].result);
    }
    text_add(out, test ? "}}" : "}");
}

static void add_table(Text *out, const Device *device, const DeviceTest *test)
{
    const char *lacking = features_lacking(device->features, ALL_FEATURES);
    text_add(out, "   driver ");
    text_add_printable(out, device->driver);
    text_printf(out, ", which lacks %s\n", lacking ? lacking : "nothing");
    for (int i = 0; i < KERNEL_KINDS; i++) {
        text_printf(out, "   %-22s %s%s", test[i].kind, test[i].result, *test[i].cause ? ": " : "");
        text_add_printable(out, test[i].cause);
        text_add(out, "\n");
    }
}

static void add_lines(Text *out, int index, const Device *device, const DeviceTest *test)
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
    if (test)
        add_table(out, device, test);
}

static bool run(const Options *options, char *const *operands, int count, Error *error)
{
    (void)operands, (void)count;
    Device devices[MAX_DEVICES];
    int found = devices_list(devices);
    Text out = {0};
    text_add(&out, options->json ? "[" : "");
    bool all_pass = true;
    for (int i = 0; i < found; i++) {
        DeviceTest test[KERNEL_KINDS];
        if (options->test)
            all_pass &= device_test(i, devices[i].features, options, test);
        (options->json ? add_json : add_lines)(&out, i, &devices[i], options->test ? test : NULL);
    }
    if (options->json)
        text_add(&out, found ? "\n]\n" : "]\n");
    else if (found == 0)
        text_add(&out, "No OpenCL device was found, so jobs run on the host.\n");
    return console_print(&out, error) &&
           (all_pass ||
            fail(error, ERROR_UNAVAILABLE, "some kernels did not pass; please report this table"));
}

const Command DEVICES_COMMAND = {
    "devices", "", "the OpenCL devices", 0, 0, OPTIONS_JSON | OPTIONS_DEVICES, run};
