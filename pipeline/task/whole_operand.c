#include "pipeline/task/whole_operand.h"

#include "core/number.h"
#include "formats/source.h"
#include "pipeline/formula/named_axes.h"

#include <stdio.h>
#include <strings.h>

void add_escaped_path(Text *out, const char *path, const char *specials)
{
    for (; *path; path++)
        text_printf(out, "%s%c", strchr(specials, *path) ? "\\" : "", *path);
}

/* `text` is what follows the path in a name that has been parsed. */
static bool split_name(WholeOperand *self, const char *text)
{
    char item[PATH_MAX];
    while (*text && *text != '[') {
        const char *start = text + 1;
        text = array_name_take_item(start, ",[", item);
        if (strncasecmp(item, "join=", strlen("join=")) == 0) {
            text_clear(&self->join);
            text_add_bytes(&self->join, start + strlen("join="),
                           (size_t)(text - start) - strlen("join="));
        } else if (item[0] != '/' && strchr(item, '=')) {
            text_printf(&self->items, ",%.*s", (int)(text - start), start);
        }
    }
    bool split = !self->join.failed && !self->items.failed;
    while (split && *text && *text != ']') {
        text += 1 + strspn(text + 1, " \t");
        int length = (int)strcspn(text, ",]");
        snprintf(item, sizeof item, "%.*s", length, text);
        split = length == 0 || string_list_add(&self->slice, item);
        text += length;
    }
    return split;
}

static const Entry *find_largest(const Inventory *inventory, bool is_numeric)
{
    const Entry *largest = NULL;
    for (int i = 0; i < inventory->count; i++) {
        const Entry *entry = &inventory->entry[i];
        if (entry->role == ROLE_DATA && (!is_numeric || (entry->is_numeric && entry->has_values)) &&
            (!largest || entry->elements > largest->elements ||
             (entry->elements == largest->elements &&
              entry->dimensions.count > largest->dimensions.count)))
            largest = entry;
    }
    return largest;
}

/* An axis's number is taken to be of the largest data variable. */
static const char *find_joined_dimension(const WholeOperand *self, const ArrayName *name)
{
    const char *join = text_string(&self->join);
    Number number = {0};
    if (name->join.is_new || (!name->is_pattern && !*join))
        return NULL;
    if (*join && !number_parse(join, &number))
        return join;
    const Entry *largest = find_largest(&self->inventory, false);
    int rank = largest ? largest->dimensions.count : 0;
    int axis = (int)number.real + (number.real < 0 ? rank : 0);
    return axis >= 0 && axis < rank && *largest->dimensions.items[axis]
               ? largest->dimensions.items[axis]
               : NULL;
}

static bool may_stack(const Inventory *inventory, const Join *join)
{
    bool is_scalar = false;
    for (int i = 0; i < inventory->count; i++) {
        const Entry *entry = &inventory->entry[i];
        if (entry_axis(entry, join->dimension, (int)strlen(join->dimension)) >= 0)
            return false;
        is_scalar |=
            entry->dimensions.count == 0 && strcmp(basename(entry->path), join->dimension) == 0;
    }
    return join->is_new || is_scalar;
}

/* Only all the files tell what lies along a new axis. The largest variable speaks for the rest. */
static bool survey_stack(WholeOperand *self, const ArrayName *name, StringList *matches,
                         Error *error)
{
    const Entry *largest = find_largest(&self->inventory, true);
    if (!largest || !may_stack(&self->inventory, &name->join))
        return true;
    ArrayName own = *name;
    own.slice.items = own.slice.named_items = 0;
    own.memory = INT64_MAX;
    size_t length = strlen(own.dataset);
    snprintf(own.dataset + length, sizeof own.dataset - length, "%s", largest->path);
    Source *source = source_open(&own, NULL, name->is_pattern ? matches : NULL, error);
    bool done = source &&
                (!source->metadata || !source->metadata->is_stacked ||
                 inventory_stack(&self->inventory, largest, source->metadata, name->join.is_new) ||
                 fail_no_memory(error));
    source_close(source);
    return done;
}

static bool take_inventory(WholeOperand *self, const ArrayName *name, const Outputs *outputs,
                           Error *error)
{
    StringList matches = {0};
    bool done = !name->is_pattern || outputs_list_pattern(outputs, name, false, &matches, error);
    ArrayName first = *name;
    if (done && matches.count > 0)
        snprintf(first.path, sizeof first.path, "%s", matches.items[0]);
    text_add(&self->first_file, first.path);
    /* Opening the operand will say what is wrong with a pattern that matches nothing else. */
    done = done && ((name->is_pattern && matches.count == 0) ||
                    (inventory_take(&self->inventory, &first, error) &&
                     survey_stack(self, name, &matches, error)));
    string_list_free(&matches);
    return done;
}

bool whole_operand_open(WholeOperand *self, const char *text, const Outputs *outputs, Error *error)
{
    *self = (WholeOperand){.label = text};
    ArrayName name;
    if (number_parse_complex(text, &(Number){0}))
        return true;
    if (!array_name_parse(text, &name, error))
        return false;
    struct stat status;
    if (strcmp(name.path, "-") == 0 ||
        (stat(name.path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)))
        return fail(error, ERROR_USAGE,
                    "%s: is a stream, which --all cannot read for each variable; save it as a file",
                    text);
    if (!take_inventory(self, &name, outputs, error))
        return false;
    size_t length = strlen(name.dataset);
    while (length > 0 && name.dataset[length - 1] == '/')
        length--;
    text_add_bytes(&self->group, name.dataset, length);
    text_add(&self->path, name.path);
    if (!split_name(self, text + strlen(name.path)) || self->path.failed || self->group.failed ||
        self->first_file.failed)
        return fail_no_memory(error);
    self->joined = find_joined_dimension(self, &name);
    return true;
}

/* Of the dimension's name in an item of a slice; 0 if it goes by position. */
static int name_length(const char *item)
{
    size_t length = strchr(item, '=') ? strcspn(item, "=") : 0;
    while (length > 0 && strchr(" \t", item[length - 1]))
        length--;
    return (int)length;
}

static bool takes_an_axis(const char *item)
{
    return name_length(item) == 0 && strncmp(item, "...", 3) != 0 &&
           strncmp(item, "None", 4) != 0 && !strstr(item, "newaxis");
}

void whole_operand_add_named_axes(const WholeOperand *self, Text *axes)
{
    int positions = 0;
    for (int i = 0; i < self->slice.count; i++)
        positions += takes_an_axis(self->slice.items[i]);
    for (int i = 0, number = 0; i < self->slice.count; i++) {
        const char *item = self->slice.items[i];
        NamedAxis axis = {AXIS_BY_NAME, item, name_length(item), 0};
        if (strncmp(item, "...", 3) == 0)
            number -= positions;
        if (takes_an_axis(item))
            axis = (NamedAxis){AXIS_BY_NUMBER, .number = number++};
        if (axis.length > 0 || (takes_an_axis(item) && item[strspn(item, ": \t")]))
            text_add_bytes(axes, &axis, sizeof axis);
    }
}

void whole_operand_spell(const WholeOperand *self, const Entry *entry, bool has_items, Text *out)
{
    const char *joined = self->joined;
    int axis = joined ? entry_axis(entry, joined, (int)strlen(joined)) : 0;
    /* Without its first slash, a path that holds '=' would pass for a setting. */
    bool lacks_slash = self->group.length > 0 && self->group.data[0] != '/';
    text_printf(out, "%s:%s", text_string(axis < 0 ? &self->first_file : &self->path),
                lacks_slash ? "/" : "");
    add_escaped_path(out, text_string(&self->group), ",[\\");
    add_escaped_path(out, entry->path, ",[\\");
    text_add(out, has_items ? text_string(&self->items) : "");
    if (self->join.length > 0 && axis >= 0 && (!joined || joined == self->join.data))
        text_printf(out, ",join=%s", self->join.data);
    else if (axis > 0 || (axis == 0 && self->join.length > 0))
        text_printf(out, ",join=%d", axis);
    const char *mark = "[";
    for (int i = 0, positions = 0; i < self->slice.count; i++) {
        const char *item = self->slice.items[i];
        int length = name_length(item);
        positions += takes_an_axis(item);
        if (length > 0 ? entry_axis(entry, item, length) < 0
                       : takes_an_axis(item) && positions > entry->dimensions.count)
            continue;
        text_printf(out, "%s%s", mark, item);
        mark = ", ";
    }
    text_add(out, *mark == ',' ? "]" : "");
}

void whole_operand_close(WholeOperand *self)
{
    inventory_free(&self->inventory);
    text_free(&self->path);
    text_free(&self->first_file);
    text_free(&self->group);
    text_free(&self->items);
    text_free(&self->join);
    string_list_free(&self->slice);
}
