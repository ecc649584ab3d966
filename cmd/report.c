#include "cmd/report.h"

#include "cmd/console.h"
#include "core/machine.h"
#include "core/number.h"

#include <inttypes.h>
#include <stdio.h>

const char *phase_name(Phase phase)
{
    static const char *const NAMES[PHASE_COUNT] = {"read", "upload", "kernel", "download", "write"};
    return NAMES[phase];
}

static Phase busiest_phase(const Statistics *statistics)
{
    Phase busiest = PHASE_READ;
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        if (statistics->busy[phase] > statistics->busy[busiest])
            busiest = phase;
    return busiest;
}

static double streaming_seconds(const Statistics *statistics)
{
    return statistics->streaming.end - statistics->streaming.start;
}

static double startup_seconds(const Statistics *statistics, Interval whole)
{
    return (statistics->tiles ? statistics->streaming.start : whole.end) - whole.start;
}

void report_say(const Statistics *statistics, Interval whole)
{
    if (statistics->was_current) {
        console_say("the output is current, so nothing was done");
        return;
    }
    double streaming = streaming_seconds(statistics);
    double startup = startup_seconds(statistics, whole);
    console_say("%-9s read %s and wrote %s in %" PRId64 " chunks and %d pass%s", "data",
                size_text(statistics->bytes_read).text, size_text(statistics->bytes_written).text,
                statistics->tiles, statistics->passes, statistics->passes == 1 ? "" : "es");
    if (statistics->bytes_uploaded + statistics->bytes_downloaded > 0)
        console_say("%-9s uploaded %s and downloaded %s", "bus",
                    size_text(statistics->bytes_uploaded).text,
                    size_text(statistics->bytes_downloaded).text);
    for (int i = 0; statistics->devices > 1 && i < statistics->devices; i++)
        console_say("lane %-4d %" PRId64 " chunks on %s", i, statistics->share[i].tiles,
                    statistics->share[i].name);
    if (statistics->chunks_decoded > 0)
        console_say("%-9s %" PRId64 " chunks", "decoded", statistics->chunks_decoded);
    console_say("%-9s %.3f s: %.3f starting, %.3f streaming, %.3f finishing", "time",
                whole.end - whole.start, startup, streaming,
                fmax(whole.end - whole.start - startup - streaming, 0));
    if (statistics->tiles == 0)
        return;
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        if (statistics->busy[phase] > 0)
            console_say("%-9s busy %.3f s (%.0f%%)", phase_name(phase), statistics->busy[phase],
                        100 * statistics->busy[phase] / streaming);
    console_say("limited by %s%s", phase_name(busiest_phase(statistics)),
                startup > streaming ? ", though starting took longer" : "");
}

void report_say_legend(const Legend *legend)
{
    char infinities[48] = "";
    if (legend->infinities > 0)
        snprintf(infinities, sizeof infinities, "; %" PRId64 " infinite value%s",
                 legend->infinities, legend->infinities == 1 ? "" : "s");
    if (legend->has_range)
        console_say("drawn over the range %s%s", range_text(legend->range, ":").text, infinities);
    else
        console_say("drawn without a range, since no value is finite%s", infinities);
}

static void add_legend(Text *json, const Legend *legend)
{
    if (legend->has_range)
        text_printf(json, ",\n  \"range\": [%s]", range_text(legend->range, ", ").text);
    else
        text_add(json, ",\n  \"range\": null");
    text_printf(json, ",\n  \"infinities\": %" PRId64, legend->infinities);
}

static void add_devices(Text *json, const Statistics *statistics)
{
    text_add(json, ",\n  \"devices\": [");
    for (int i = 0; i == 0 || i < statistics->devices; i++) {
        text_printf(json, "%s{\"name\": ", i ? ", " : "");
        text_add_json(json, statistics->devices ? statistics->share[i].name : statistics->device);
        text_printf(json, ", \"chunks\": %" PRId64 "}", statistics->share[i].tiles);
    }
    text_add(json, "]");
}

static void add_warnings(Text *json, const StringList *lines)
{
    text_add(json, ",\n  \"warnings\": [");
    for (int i = 0; i < lines->count; i++) {
        text_add(json, i ? ", " : "");
        text_add_json(json, lines->items[i]);
    }
    text_add(json, "]");
}

bool report_write(StagedFile *file, const Statistics *statistics, const Legend *legend,
                  const Warnings *warnings, Interval whole, Error *error)
{
    Text json = {0};
    text_printf(&json, "{\n  \"engine\": \"%s\",\n  \"device\": ", statistics->engine);
    text_add_json(&json, statistics->device);
    add_devices(&json, statistics);
    add_warnings(&json, &warnings->lines);
    if (legend->is_drawn)
        add_legend(&json, legend);
    text_printf(
        &json,
        ",\n  \"seconds\": %.6f,\n  \"startup_seconds\": %.6f,\n  \"streaming_seconds\": %.6f,\n"
        "  \"bytes_read\": %" PRId64 ",\n  \"bytes_written\": %" PRId64 ",\n  \"chunks\": %" PRId64
        ",\n  \"passes\": %d,\n  \"limited_by\": \"%s\",\n  \"stages\": {",
        whole.end - whole.start, startup_seconds(statistics, whole), streaming_seconds(statistics),
        statistics->bytes_read, statistics->bytes_written, statistics->tiles, statistics->passes,
        phase_name(busiest_phase(statistics)));
    for (Phase phase = 0; phase < PHASE_COUNT; phase++)
        text_printf(&json, "%s\"%s\": %.6f", phase ? ", " : "", phase_name(phase),
                    statistics->busy[phase]);
    text_printf(&json, "},\n  \"was_current\": %s", statistics->was_current ? "true" : "false");
    text_printf(&json, ",\n  \"bytes_uploaded\": %" PRId64 ",\n  \"bytes_downloaded\": %" PRId64,
                statistics->bytes_uploaded, statistics->bytes_downloaded);
    text_printf(&json, ",\n  \"chunks_decoded\": %" PRId64 ",\n  \"peak_memory\": %" PRId64 "\n}\n",
                statistics->chunks_decoded, machine_peak_memory());
    bool written = staged_file_append(file, &json, error);
    text_free(&json);
    return written && staged_file_commit(file, false, error);
}
