#include "core/signals.h"

#include "core/io.h"
#include "core/sizes.h"
#include "core/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <sysexits.h>
#include <time.h>
#include <unistd.h>

enum { HANDLER_STACK_BYTES = 1 << 15, SHELL_SIGNAL_STATUS = 128 };

static _Atomic(const char *) doomed[MOST_DOOMED_FILES];

static sigset_t stops;
static atomic_bool is_held, is_ending;

static atomic_bool io_has_failed;

static _Thread_local const char *blamed;
static _Thread_local bool has_handler_stack;

static _Atomic(const char *) watched;

static void delete_doomed(void)
{
    atomic_store(&is_ending, true);
    for (int i = 0; i < COUNT_OF(doomed); i++) {
        const char *path = atomic_load(&doomed[i]);
        if (path) /* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): only system calls */
            tree_remove(AT_FDCWD, path);
    }
}

static void on_stop(int number)
{
    atomic_store(&is_ending, true);
    /* The thread that holds the signals has blocked them, so this is another. */
    while (atomic_load(&is_held))
        poll(NULL, 0, 1);
    delete_doomed();
    signal(number, SIG_DFL);
    sigset_t own;
    sigemptyset(&own);
    sigaddset(&own, number);
    pthread_sigmask(SIG_UNBLOCK, &own, NULL);
    raise(number);
    /* The first process of a container survives that. */
    _exit(SHELL_SIGNAL_STATUS + number);
}

static void say(const char *label, const char *cause)
{
    char line[1024] = "gpuproc: ";
    size_t length = strlen(line);
    for (; *label && length < sizeof line / 2; label++)
        line[length++] = (char)(*label >= ' ' && *label <= '~' ? *label : '?');
    memcpy(line + length, cause, strlen(cause) + 1);
    (void)!write(STDERR_FILENO, line, strlen(line));
}

static void on_crash(int number)
{
    bool lacks_memory = errno == ENOMEM;
    bool follows_io_failure = is_io_failure(errno) || atomic_load(&io_has_failed);
    delete_doomed();
    if (blamed && follows_io_failure) {
        say(blamed, ": a read or write failed, and then HDF5 crashed; is a disk full or faulty?\n");
        _exit(EX_IOERR);
    }
    if (lacks_memory) {
        say("", "out of memory; lower --memory\n");
        _exit(EX_UNAVAILABLE);
    }
    if (blamed) {
        say(blamed, ": is damaged; the HDF5 library crashed on it\n");
        _exit(EX_DATAERR);
    }
    if (number == SIGBUS) {
        say("", "a file that was mapped into memory failed; check its disk\n");
        _exit(EX_IOERR);
    }
    say("", "crashed, in its own code or a driver's; try --device host, and please report this\n");
    _exit(EX_SOFTWARE);
}

static void on_overrun(int number)
{
    const char *label = atomic_load(&watched);
    if (!label)
        on_stop(number);
    delete_doomed();
    say(label ? label : "", ": is damaged; the HDF5 library went into an endless loop on it\n");
    _exit(EX_DATAERR);
}

/* Leaves alone what was ignored, and a sanitizer's handlers. */
static void handle(int number, void (*handler)(int))
{
    struct sigaction old;
    if (sigaction(number, NULL, &old) == 0 && old.sa_handler == SIG_DFL)
        sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
}

void signals_install(void)
{
    static const int STOPS[] = {SIGHUP,  SIGINT,  SIGPIPE, SIGQUIT, SIGTERM,
                                SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU};
    static const int CRASHES[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    /* A file size limit then fails the write, like a full disk. */
    signal(SIGXFSZ, SIG_IGN);
    /* systemd ignores this one for its services, where a closed pipe should be as quiet. */
    signal(SIGPIPE, SIG_DFL);
    sigemptyset(&stops);
    for (int i = 0; i < COUNT_OF(STOPS); i++) {
        handle(STOPS[i], on_stop);
        sigaddset(&stops, STOPS[i]);
    }
    signal(SIGVTALRM, on_overrun);
    sigaddset(&stops, SIGVTALRM);
    pthread_sigmask(SIG_UNBLOCK, &stops, NULL);
    for (int i = 0; i < COUNT_OF(CRASHES); i++)
        handle(CRASHES[i], on_crash);
}

static void replace_doomed(const char *old, const char *replacement)
{
    for (int i = 0; i < COUNT_OF(doomed); i++) {
        const char *expected = old;
        if (atomic_compare_exchange_strong(&doomed[i], &expected, replacement))
            return;
    }
}

void signals_delete(const char *path)
{
    replace_doomed(NULL, path);
}

void signals_give_way(void)
{
    while (atomic_load(&is_ending))
        pause();
}

void signals_spare(const char *path)
{
    signals_give_way();
    replace_doomed(path, NULL);
}

void signals_hold(bool hold)
{
    if (hold)
        pthread_sigmask(SIG_BLOCK, &stops, NULL);
    atomic_store(&is_held, hold);
    /* Either the handler sees the hold and waits, or this sees the handler. */
    if (hold && atomic_load(&is_ending)) {
        atomic_store(&is_held, false);
        signals_give_way();
    }
    if (!hold)
        pthread_sigmask(SIG_UNBLOCK, &stops, NULL);
}

void signals_blame_disk(void)
{
    atomic_store(&io_has_failed, true);
}

void signals_blame_file(const char *label)
{
    /* A tree that leads back into itself overflows the stack, so the handler needs another. */
    static _Thread_local char handler_stack[HANDLER_STACK_BYTES];
    stack_t old;
    if (!has_handler_stack && sigaltstack(NULL, &old) == 0 && old.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);
    has_handler_stack = true;
    blamed = label;
}

/* The C library's own timers would need librt on older systems. */
int signals_watch(int64_t seconds)
{
    int timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGVTALRM};
    if (syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer) != 0)
        return -1;
    atomic_store(&watched, blamed);
    syscall(SYS_timer_settime, timer, 0, &(struct itimerspec){.it_value.tv_sec = seconds}, NULL);
    return timer;
}

void signals_end_watch(int watch)
{
    if (watch >= 0)
        syscall(SYS_timer_delete, watch);
    atomic_store(&watched, NULL);
}
