#include "formats/cf/inventory.h"

#include "core/io.h"
#include "core/sizes.h"
#include "formats/cf/coordinate_traits.h"
#include "formats/cf/group_coordinates.h"
#include "formats/cf/references.h"
#include "formats/dataset/choice.h"
#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"
#include "formats/dataset/variable_pattern.h"
#include "formats/dataset/verbatim.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_word(const char *word, const char *name, int length)
{
    return length > 0 && strncmp(word, name, (size_t)length) == 0 && !word[length];
}

int entry_axis(const Entry *entry, const char *name, int length)
{
    const StringList *dates = &entry->auxiliary_dates;
    for (int i = 0; i < dates->count; i += 2)
        if (is_word(dates->items[i], name, length))
            length = (int)strlen(name = dates->items[i + 1]);
    for (int axis = 0; axis < entry->dimensions.count; axis++)
        if (is_word(entry->dimensions.items[axis], name, length))
            return axis;
    return -1;
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const Entry *)a)->path, ((const Entry *)b)->path);
}

Entry *inventory_find(const Inventory *inventory, const char *path)
{
    return inventory->count == 0
               ? NULL
               : bsearch(&(Entry){.path = (char *)path}, inventory->entry, (size_t)inventory->count,
                         sizeof(Entry), compare_entries);
}

static bool read_dimensions(Variable *variable, Entry *entry)
{
    int rank = variable->shape.rank;
    bool read = true;
    for (int axis = 0; read && axis < rank; axis++) {
        Text name = {0};
        VariableAxis found;
        variable_axis(variable, variable->reversed ? rank - 1 - axis : axis, &name, &found);
        if (cf_is_row_of_dates(found.coordinates))
            entry->dates |= 1U << axis;
        entry->is_labels |= variable->is_coordinates && axis == 0 && found.coordinates &&
                            found.coordinates->label_width > 0;
        read = !name.failed && string_list_add(&entry->dimensions, text_string(&name));
        variable_close(found.coordinates);
        text_free(&name);
    }
    return read;
}

/* `variable` is NULL for a link that leads nowhere. `skipped` is the length of the group's path. */
static bool add_entry(Inventory *inventory, Variable *variable, const char *path, size_t skipped,
                      Error *error)
{
    ArrayInfo info = {.dtype = "", .shapeless = !variable};
    const DatasetFormat *format = variable ? variable->dataset->format : NULL;
    bool added = !format || !format->describe || format->describe(variable, &info, error);
    string_list_free(&info.filters);
    Entry *entry = &inventory->entry[inventory->count++];
    entry->path = strdup((info.variable ? info.variable : path) + skipped);
    if (added && variable) {
        entry->role = variable->is_coordinates ? ROLE_SUPPORT : ROLE_DATA;
        entry->is_numeric = variable->dtype != DTYPE_NONE;
        entry->is_dates = !variable->is_coordinates && cf_is_row_of_dates(variable);
        entry->is_time = entry->is_dates && variable_says(variable, "standard_name", "time");
        CoordinateTraits traits = {0};
        if (variable->shape.rank == 0)
            cf_read_meaning(variable, &traits);
        entry->is_one_date = entry->is_numeric && units_are_dates(&traits.units);
        entry->verbatim = verbatim_kind(variable);
        entry->has_values = !info.shapeless && !info.stands_for_empty && !*info.dtype &&
                            (entry->is_numeric || entry->verbatim);
        entry->elements = shape_elements(&variable->shape);
    }
    return added && ((entry->path && (!variable || read_dimensions(variable, entry))) ||
                     fail_no_memory(error));
}

/* What a name means to an entry: the nearest in its group or above, unless it is a path. */
static Entry *resolve(const Inventory *inventory, const Entry *from, const char *name)
{
    Entry *found = *name == '/' ? inventory_find(inventory, name) : NULL;
    char path[PATH_MAX];
    for (int length = (int)strlen(from->path); !found && length > 0; length--) {
        if (from->path[length - 1] != '/')
            continue;
        snprintf(path, sizeof path, "%.*s%s", length, from->path, name);
        found = inventory_find(inventory, path);
    }
    return found == from ? NULL : found;
}

static bool lies_within(const Entry *inner, const Entry *outer)
{
    bool within = true;
    for (int axis = 0; axis < inner->dimensions.count; axis++) {
        const char *name = inner->dimensions.items[axis];
        within &= entry_axis(outer, name, (int)strlen(name)) >= 0;
    }
    return within;
}

/* The axis of the entry that a row lies along, or -1. */
static int axis_along(const Entry *entry, const Entry *row)
{
    return entry_axis(entry, row->dimensions.items[0], (int)strlen(row->dimensions.items[0]));
}

/* A formula's term that is a field of its own, such as the surface pressure, stays data. */
static void follow_references(const Inventory *inventory, Entry *from, Variable *variable)
{
    for (Reference reference = 0; reference < REFERENCES; reference++) {
        Text value = {0};
        cf_add_reference(variable, reference, &value);
        Role role = reference == REFERENCE_CELL_MEASURES || reference == REFERENCE_FORMULA_TERMS
                        ? ROLE_SUPPORT
                        : ROLE_COORDINATES;
        Word word;
        for (char *rest = value.data; reference_next_word(reference, &rest, &word);) {
            Entry *named = word.is_name ? resolve(inventory, from, word.text) : NULL;
            bool gives_dates =
                named && named->is_dates &&
                (reference == REFERENCE_COORDINATES || reference == REFERENCE_OTHERS);
            int axis = gives_dates ? axis_along(from, named) : -1;
            if (axis >= 0)
                from->dates |= 1U << axis;
            if (named && named->role != ROLE_COORDINATES &&
                (role == ROLE_COORDINATES || lies_within(named, from)))
                named->role = role;
        }
        text_free(&value);
    }
}

static void mark_used_coordinates(const Inventory *inventory)
{
    for (const Entry *entry = inventory->entry; entry < inventory->entry + inventory->count;
         entry++) {
        for (int axis = 0; axis < entry->dimensions.count; axis++) {
            Entry *named = resolve(inventory, entry, entry->dimensions.items[axis]);
            if (named && named->role == ROLE_SUPPORT &&
                (named->dimensions.count == 1 || named->is_labels))
                named->role = ROLE_COORDINATES;
        }
    }
}

/* What the group calls coordinates is no data, even if no variable has its dimensions. */
static bool mark_unused_coordinates(const Inventory *inventory, Variable *group, Error *error)
{
    StringList paths = {0};
    bool listed = cf_list_group_coordinates(group, "/", &paths) || fail_no_memory(error);
    for (int i = 0; i < paths.count; i++) {
        Entry *named = inventory_find(inventory, paths.items[i]);
        if (named && named->role == ROLE_DATA)
            named->role = ROLE_SUPPORT;
    }
    string_list_free(&paths);
    return listed;
}

/* As auxiliary_dates.h finds them. */
static bool spread_dates(const Inventory *inventory, const Entry *row)
{
    for (Entry *entry = inventory->entry; entry < inventory->entry + inventory->count; entry++) {
        int axis = paths_are_siblings(entry->path, row->path) ? axis_along(entry, row) : -1;
        if (axis < 0)
            continue;
        entry->dates |= (uint32_t)row->is_time << axis;
        if (!string_list_add(&entry->auxiliary_dates, basename(row->path)) ||
            !string_list_add(&entry->auxiliary_dates, row->dimensions.items[0]))
            return false;
    }
    return true;
}

static bool take_group(Inventory *inventory, Variable *group, const Contents *contents,
                       Error *error)
{
    size_t skipped = group->path[0] && group->path[1] ? strlen(group->path) : 0;
    bool done = (inventory->entry = allocate((size_t)(contents->count + 1) * sizeof(Entry), error));
    bool names_coordinates = variable_has(group, REFERENCE_ATTRIBUTES[REFERENCE_COORDINATES]) ||
                             variable_has(group, "featureType");
    /* References can be followed only once all the entries are known. */
    for (int round = 0; round < 2; round++) {
        for (int i = 0; done && i < contents->count; i++) {
            const char *path = contents->item[i].paths.items[0];
            Variable *variable = NULL;
            done = contents->item[i].reach != REACH_DATASET ||
                   dataset_find(group->dataset, path, &variable, error);
            Entry *entry = round ? inventory_find(inventory, path + skipped) : NULL;
            if (done && round == 0 && !(variable && variable->is_placeholder)) {
                inventory->entry[inventory->count].position =
                    clamp64(contents->item[i].created, 0, INT32_MAX) * contents->count + i;
                done = add_entry(inventory, variable, path, skipped, error);
            } else if (entry && variable) {
                variable->skips_group = !names_coordinates && !strchr(entry->path + 1, '/');
                follow_references(inventory, entry, variable);
            }
            variable_close(variable);
        }
        if (done)
            qsort(inventory->entry, (size_t)inventory->count, sizeof(Entry), compare_entries);
    }
    if (done)
        mark_used_coordinates(inventory);
    done = done && mark_unused_coordinates(inventory, group, error);
    for (int i = 0; done && i < inventory->count; i++)
        done = !inventory->entry[i].is_dates || spread_dates(inventory, &inventory->entry[i]) ||
               fail_no_memory(error);
    return done;
}

bool inventory_take(Inventory *inventory, const ArrayName *name, Error *error)
{
    *inventory = (Inventory){0};
    const DatasetFormat *format;
    if (!source_dataset_format(name, &format, error))
        return false;
    if (!format || variable_pattern_has_wildcard(name->dataset))
        return true;
    ArrayName found = *name;
    dataset_enter(format, name->label);
    Dataset *dataset = dataset_open(format, name->path, name->label, NULL, error);
    Variable *top = dataset ? dataset_look_up(dataset, &found, error) : NULL;
    Contents contents = {0};
    inventory->is_group = top && top->is_group;
    bool done = top && (!top->is_group || (format->list(top, &contents, error) &&
                                           take_group(inventory, top, &contents, error)));
    contents_free(&contents);
    variable_close(top);
    dataset_close(dataset);
    return dataset_leave(format, done, "read", error);
}

static bool add_first_axis(Entry *entry, const char *name)
{
    StringList *all = &entry->dimensions;
    if (!string_list_add(all, name))
        return false;
    char *added = all->items[all->count - 1];
    memmove((void *)(all->items + 1), (void *)all->items, (size_t)(all->count - 1) * sizeof added);
    all->items[0] = added;
    entry->dates <<= 1;
    return true;
}

bool inventory_stack(Inventory *inventory, const Entry *sample, const Metadata *stack,
                     bool is_of_all)
{
    const char *name = stack->dimension[0].name ? stack->dimension[0].name : "";
    bool done = true;
    for (Entry *entry = inventory->entry; done && entry < inventory->entry + inventory->count;
         entry++) {
        const StringList *own = &entry->dimensions;
        if (!is_of_all && own->count == 1 && strcmp(own->items[0], basename(entry->path)) == 0)
            continue;
        done = add_first_axis(entry, name);
        for (int i = 0; done && i < stack->lifted.count; i++) {
            const char *lifted = stack->lifted.items[i];
            const Entry *scalar = resolve(inventory, sample, lifted);
            entry->role = scalar == entry ? ROLE_COORDINATES : entry->role;
            if (!scalar || !scalar->is_one_date || !*name)
                continue;
            entry->dates |= 1;
            done = string_list_add(&entry->auxiliary_dates, lifted) &&
                   string_list_add(&entry->auxiliary_dates, name);
        }
    }
    return done;
}

void inventory_free(Inventory *inventory)
{
    for (int i = 0; i < inventory->count; i++) {
        free(inventory->entry[i].path);
        string_list_free(&inventory->entry[i].dimensions);
        string_list_free(&inventory->entry[i].auxiliary_dates);
    }
    free(inventory->entry);
    *inventory = (Inventory){0};
}
