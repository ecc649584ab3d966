/* The account of a finished run, for -v and --report. */
#ifndef CMD_REPORT_H
#define CMD_REPORT_H

#include "core/warnings.h"
#include "formats/files/staged_file.h"
#include "formats/picture/legend.h"
#include "pipeline/run/observer.h"

const char *phase_name(Phase phase);

/* `whole` is the process's time so far. */
void report_say(const Statistics *statistics, Interval whole);

/* One line about a picture that was drawn. */
void report_say_legend(const Legend *legend);

/* Writes the JSON to an open file and commits it. */
bool report_write(StagedFile *file, const Statistics *statistics, const Legend *legend,
                  const Warnings *warnings, Interval whole, Error *error);

#endif
