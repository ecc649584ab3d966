#include "formats/leftovers.h"

#include "core/sizes.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <unistd.h>

/* A run stages at most its output, its report and its trace. */
static _Atomic(const char *) paths[4];

static void delete_and_die(int signal_number)
{
    for (int i = 0; i < COUNT_OF(paths); i++) {
        const char *path = atomic_load(&paths[i]);
        if (path)
            unlink(path);
    }
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static void replace_entry(const char *old, const char *replacement)
{
    for (int i = 0; i < COUNT_OF(paths); i++) {
        const char *expected = old;
        if (atomic_compare_exchange_strong(&paths[i], &expected, replacement))
            return;
    }
}

void leftovers_add(const char *path)
{
    static const int FATAL[] = {SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM};
    replace_entry(NULL, path);
    for (int i = 0; i < COUNT_OF(FATAL); i++) {
        struct sigaction action;
        if (sigaction(FATAL[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaction(FATAL[i], &(struct sigaction){.sa_handler = delete_and_die}, NULL);
    }
}

void leftovers_forget(const char *path)
{
    replace_entry(path, NULL);
}
