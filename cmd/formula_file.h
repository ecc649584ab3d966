/* Reads the formula of eval --file. */
#ifndef CMD_FORMULA_FILE_H
#define CMD_FORMULA_FILE_H

#include "pipeline/task/task.h"

/* Gives the task, which has its operands, the script in `path`; "-" is standard input. The text is
 * put in `text` without a byte-order mark, and with line feeds between its lines and no others.
 * Fails with ERROR_USAGE if it is not such text, or if an operand is to come from the same file. */
bool formula_file_read(const char *path, Task *task, Text *text, Error *error);

#endif
