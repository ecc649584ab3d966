#include "pipeline/run/account.h"

#include "core/machine.h"
#include "core/number.h"
#include "core/sizes.h"

#include <inttypes.h>
#include <stdio.h>

#define DEFAULT_MEMORY GIB

static int64_t most_memory(const Settings *settings)
{
    int64_t machine = machine_memory();
    return settings->memory ? machine - machine / 4 : machine / 2;
}

int64_t memory_target(const Settings *settings)
{
    return min64(settings->memory ? settings->memory : DEFAULT_MEMORY, most_memory(settings));
}

int64_t memory_on_any_engine(const Settings *settings)
{
    int64_t memory = memory_target(settings);
    return settings->device_memory ? min64(memory, settings->device_memory) : memory;
}

int64_t memory_ceiling(const Settings *settings)
{
    return settings->memory ? memory_target(settings) : most_memory(settings);
}

int64_t memory_of_device(const Settings *settings, int64_t bytes)
{
    return settings->device_memory ? min64(settings->device_memory, bytes) : bytes - bytes / 4;
}

bool memory_refuse(const Settings *settings, const char *culprit, const char *what, int64_t needed,
                   Error *error)
{
    char advice[128] = "";
    int64_t machine = machine_memory();
    if (needed > machine - machine / 4)
        snprintf(advice, sizeof advice, ", but the machine or its limits allow only %s",
                 size_text(machine - machine / 4).text);
    else if (!settings->memory)
        snprintf(advice, sizeof advice, ", which is more than it takes unasked");
    return fail(error, ERROR_UNAVAILABLE,
                "%s: its %s do not fit; the job needs --memory %" PRId64 "M%s%s",
                culprit ? culprit : "the output", what, divide_up(needed, MIB), advice,
                culprit ? "" : "; or give smaller --chunks, or a lower level of --compress");
}

int64_t account_unheld(const Account *account)
{
    int64_t bytes = account->limit;
    for (int use = FIRST_HELD_USE; use < MEMORY_USES; use++)
        bytes -= account->used[use];
    return bytes;
}

int64_t account_room_for_temporaries(const Account *account)
{
    const int64_t *used = account->used;
    return account->limit / TEMPORARY_SHARE - account->chunk_bytes - used[USE_TEMPORARIES] -
           used[USE_INDEXES] - used[USE_OTHER_OUTPUTS];
}

void account_describe(const Account *account, Text *text)
{
    static const char *const NAMES[MEMORY_USES] = {
        [USE_SLOTS] = "slots and threads",       [USE_SLABS] = "slabs",
        [USE_REUSED] = "arrays that are reused", [USE_FILES] = "files and their chunks",
        [USE_STATES] = "open reductions",        [USE_REDUCTIONS] = "finished reductions",
        [USE_TEMPORARIES] = "temporaries",       [USE_INDEXES] = "indexes",
        [USE_OTHER_OUTPUTS] = "other outputs",
    };
    text_printf(text, "limit %s", size_text(account->limit).text);
    int64_t total = 0;
    for (int use = 0; use < MEMORY_USES; use++)
        total += account->used[use];
    text_add(text, total > account->limit ? " and some of the fixed overhead" : "");
    for (int use = 0; use < MEMORY_USES; use++)
        if (account->used[use] > 0)
            text_printf(text, "%s %s %s", use ? "," : ";", NAMES[use],
                        size_text(account->used[use]).text);
    if (account->on_device > 0)
        text_printf(text, "; on the device, temporaries %s", size_text(account->on_device).text);
}
