/* The commands, which each have a short file in this folder. */
#ifndef CMD_COMMANDS_H
#define CMD_COMMANDS_H

#include "cmd/options.h"

typedef struct {
    const char *name;
    const char *operands; /* for the help */
    const char *summary;
    int fewest_operands, most_operands;
    int option_groups; /* beside OPTIONS_ALL */
    bool (*run)(const Options *options, char *const *operands, int count, Error *error);
} Command;

extern const Command MULTIPLY_COMMAND, SCALE_SQRT_COMMAND, DOT_COMMAND, GEMM_COMMAND, EVAL_COMMAND,
    FFT_COMMAND, STATS_COMMAND, COMPARE_COMMAND, CONVERT_COMMAND, PRINT_COMMAND, INFO_COMMAND,
    GENERATE_COMMAND, MERGE_COMMAND, DEVICES_COMMAND;

#endif
