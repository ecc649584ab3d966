/* Text for people: lines on standard error, and listings on standard output. */
#ifndef CMD_CONSOLE_H
#define CMD_CONSOLE_H

#include "core/error.h"
#include "core/text.h"

/* Writes "gpuproc: " and one line to standard error, with control characters made harmless. */
void console_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Writes `text` to standard output, unless it is incomplete, and frees it. */
bool console_print(Text *text, Error *error);

#endif
