/* An operand of --all that names a file or group, and so stands for each of its variables. */
#ifndef PIPELINE_TASK_WHOLE_OPERAND_H
#define PIPELINE_TASK_WHOLE_OPERAND_H

#include "formats/cf/inventory.h"
#include "pipeline/task/outputs.h"

/* All zeros may be closed. */
typedef struct {
    Inventory inventory; /* of a pattern's first file; not a group if the operand is not whole */
    const char *label;   /* as typed; borrowed */
    Text path, first_file, group;
    Text items;         /* but for the group and join=, each after a comma */
    Text join;          /* its value as typed, or empty */
    StringList slice;   /* its items as typed */
    const char *joined; /* the name of the dimension along which the files join, or NULL */
} WholeOperand;

/* Takes any operand. Refuses a stream, which could not be read for each variable. Whatever the
 * result, call whole_operand_close. */
bool whole_operand_open(WholeOperand *self, const char *text, const Outputs *outputs, Error *error);

/* Adds a NamedAxis for each axis that the slice cuts. They borrow from the operand. */
void whole_operand_add_named_axes(const WholeOperand *self, Text *axes);

/* Adds the operand that means one variable. It has those parts of the slice that the variable has
 * dimensions for, and is of the first file alone if it lacks the joined dimension. Unless it
 * `has_items`, those such as missing= are left out. */
void whole_operand_spell(const WholeOperand *self, const Entry *entry, bool has_items, Text *out);

void whole_operand_close(WholeOperand *self);

/* Adds a variable's path as the name of an operand or an output has it. */
void add_escaped_path(Text *out, const char *path, const char *specials);

#endif
