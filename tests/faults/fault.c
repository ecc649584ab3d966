#include "tests/faults/fault.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static char chosen_kind[32];
static long first_failure;
static bool persists;
static int log_fd = -1;
static atomic_long calls;

__attribute__((constructor)) static void read_choice(void)
{
    const char *choice = getenv("GPUPROC_FAULT");
    const char *log = getenv("GPUPROC_FAULT_LOG");
    const char *colon = choice ? strchr(choice, ':') : NULL;
    if (!colon || !log)
        return;
    char *end;
    first_failure = strtol(colon + 1, &end, 10);
    persists = *end == '+';
    log_fd = open(log, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
    snprintf(chosen_kind, sizeof chosen_kind, "%.*s", (int)(colon - choice), choice);
}

bool fault_watches(const char *kind)
{
    return strcmp(kind, chosen_kind) == 0;
}

bool fault_strikes(const char *kind, const char *function, int cause)
{
    if (!fault_watches(kind))
        return false;
    long number = atomic_fetch_add(&calls, 1) + 1;
    if (persists ? number < first_failure : number != first_failure)
        return false;
    char line[64];
    syscall(SYS_write, log_fd, line, snprintf(line, sizeof line, "%s\n", function));
    errno = cause;
    return true;
}
