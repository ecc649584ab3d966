#include "kernels/host/scratch.h"

#include "core/machine.h"
#include "core/sizes.h"

#include <pthread.h>
#include <stdlib.h>

enum { CACHE_LINE = 64 };

typedef struct {
    bool is_lent, was_lent;
    pthread_t borrower;
} Loan;

struct Scratch {
    char *memory;
    int64_t count, pitch;

    pthread_mutex_t lock; /* guards the loans */
    pthread_cond_t returned;
    Loan loan[];
};

Scratch *scratch_open(int64_t count, int64_t bytes, Error *error)
{
    Scratch *self = allocate(sizeof *self + (size_t)count * sizeof(Loan), error);
    if (!self)
        return NULL;
    self->count = count;
    self->pitch = round_up(max64(bytes, 1), CACHE_LINE);
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->returned, NULL);
    if ((self->memory = machine_buffer(count * self->pitch)))
        return self;
    scratch_close(self);
    (void)fail_no_memory(error);
    return NULL;
}

/* The caller's own, or else one that is nobody's, or else any; NULL if all are lent. */
static Loan *choose_loan(Scratch *self)
{
    Loan *chosen = NULL;
    for (Loan *loan = self->loan; loan < self->loan + self->count; loan++) {
        if (loan->is_lent)
            continue;
        if (!loan->was_lent || pthread_equal(loan->borrower, pthread_self()))
            return loan;
        chosen = loan;
    }
    return chosen;
}

char *scratch_buffer(Scratch *scratch, int64_t number)
{
    return scratch->memory + number * scratch->pitch;
}

char *scratch_borrow(Scratch *scratch)
{
    pthread_mutex_lock(&scratch->lock);
    Loan *loan;
    while (!(loan = choose_loan(scratch)))
        pthread_cond_wait(&scratch->returned, &scratch->lock);
    *loan = (Loan){true, true, pthread_self()};
    pthread_mutex_unlock(&scratch->lock);
    return scratch_buffer(scratch, loan - scratch->loan);
}

void scratch_return(Scratch *scratch, const char *buffer)
{
    pthread_mutex_lock(&scratch->lock);
    scratch->loan[(buffer - scratch->memory) / scratch->pitch].is_lent = false;
    pthread_cond_signal(&scratch->returned);
    pthread_mutex_unlock(&scratch->lock);
}

void scratch_close(Scratch *scratch)
{
    if (!scratch)
        return;
    pthread_cond_destroy(&scratch->returned);
    pthread_mutex_destroy(&scratch->lock);
    free(scratch->memory);
    free(scratch);
}
