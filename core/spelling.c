#include "core/spelling.h"

#include "core/sizes.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_WORD = 255 };

/* Levenshtein's distance, ignoring letter case. */
static int edit_distance(const char *word, int length, const char *other)
{
    int row[LONGEST_WORD + 1];
    for (int i = 0; i <= length; i++)
        row[i] = i;
    for (; *other; other++) {
        int diagonal = row[0]++;
        for (int i = 1; i <= length; i++) {
            int differ = tolower((unsigned char)word[i - 1]) != tolower((unsigned char)*other);
            int best = (int)min64(diagonal + differ, min64(row[i], row[i - 1]) + 1);
            diagonal = row[i];
            row[i] = best;
        }
    }
    return row[length];
}

void spelling_offer(Spelling *spelling, const char *candidate)
{
    int length = (int)strnlen(spelling->word, LONGEST_WORD);
    int distance = edit_distance(spelling->word, length, candidate);
    if (distance <= max64(2, length / 4) && distance < length &&
        (!spelling->nearest || distance < spelling->distance)) {
        spelling->nearest = candidate;
        spelling->distance = distance;
    }
}
