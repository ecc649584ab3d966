/* The line by which an output records how it was made. */
#ifndef CMD_HISTORY_H
#define CMD_HISTORY_H

#include "core/text.h"

/* Adds the time in UTC and the command, quoted for a shell, as one line of valid UTF-8.
 * `arguments` leaves out the program, and ends with NULL. */
void history_add(Text *out, char *const *arguments);

/* Adds a comment with the lines of a formula's file as such words, since the file may change. */
void history_add_lines(Text *out, const char *lines);

/* Adds a space and one such quoted word. */
void history_add_word(Text *out, const char *word);

#endif
