/* Finds the name that a misspelt word was probably meant to be. */
#ifndef CORE_SPELLING_H
#define CORE_SPELLING_H

typedef struct {
    const char *word;
    const char *nearest; /* NULL while no candidate is close */
    int distance;
} Spelling;

/* Keeps `candidate` if it is close to the word, and closer than those offered before. */
void spelling_offer(Spelling *spelling, const char *candidate);

#endif
