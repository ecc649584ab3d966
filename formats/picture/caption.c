#include "formats/picture/caption.h"

#include "formats/cf/auxiliary_dates.h"
#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"
#include "formats/metadata/coordinates.h"
#include "formats/metadata/kept_coordinates.h"

#include <stdio.h>
#include <string.h>

enum { LONGEST_TEXT = 1000 };

void caption_add_text(Text *out, const char *text)
{
    for (size_t start = out->length; *text && !out->failed && out->length - start < LONGEST_TEXT;) {
        char character[5] = {*text};
        for (int i = 1; i < 4 && (text[i] & 0xc0) == 0x80; i++)
            character[i] = text[i];
        character[text_valid_length(character)] = '\0';
        unsigned char byte = (unsigned char)*text;
        /* What is not UTF-8 is read as Latin-1, in which old files have their degree signs. */
        if (!*character)
            snprintf(character, sizeof character, "%c%c", 0xc0 | byte >> 6, 0x80 | (byte & 0x3f));
        text +=
            byte < 0x80 || strncmp(text, character, strlen(character)) != 0 ? 1 : strlen(character);
        text_add(out, byte < ' ' || byte == 0x7f ? " " : character);
    }
}

void caption_add_units(Text *out, const char *units)
{
    if (!*units || strcmp(units, "1") == 0)
        return;
    bool has_name = out->length > 0;
    text_add(out, has_name ? " (" : "");
    caption_add_text(out, units);
    text_add(out, has_name ? ")" : "");
}

static void add_value(Text *out, const Coordinates *coordinates, long double value)
{
    TimeScale scale;
    const Units *units = &coordinates->units;
    if (units_read_times(units, &scale)) {
        text_add(out, time_text(&scale, value).text);
        return;
    }
    text_printf(out, "%.7Lg", value);
    if (units_are_degrees(units)) {
        text_add(out, "°");
    } else if (units->name[0] && strcmp(units->name, "1") != 0) {
        text_add(out, " ");
        caption_add_text(out, units->name);
    }
}

/* Of a dimension that has one element left. */
static bool add_position(Text *out, const Dimension *dimension, int64_t memory, Error *error)
{
    if (!dimension)
        return true;
    AuxiliaryDates dates;
    if (!axis_find_dates(&(Axis){1, .dimensions = 1, .dimension = {dimension}}, DATES_ANYWHERE,
                         &dates, error))
        return false;
    dimension = dates.are_the_time ? &dates.dimension : dimension;
    if (!dimension->has_coordinates)
        return true;
    Coordinates coordinates;
    long double value;
    bool read = coordinates_open(&coordinates, dimension, metadata_first_file(dimension->owner),
                                 memory, error);
    bool is_number = read && coordinates.traits.length > 0 && !coordinates.traits.is_text;
    read = read && (!is_number ||
                    coordinates_read_part(&coordinates, &(Stretch){dimension->taken.first, 1, 1},
                                          &value, error));
    if (read && is_number) {
        text_add(out, out->length > 0 ? ", " : "");
        caption_add_text(out, dimension->name);
        text_add(out, " = ");
        add_value(out, &coordinates, value);
    }
    coordinates_close(&coordinates);
    return read;
}

/* The date or level of one input among several would pass for that of all. */
static bool add_positions(Text *out, const Result *result, int64_t memory, Error *error)
{
    const Provenance *provenance = &result->provenance;
    KeptCoordinates kept[MAX_RANK] = {0};
    bool done = coordinates_choose(&result->axes, kept, error);
    for (int i = 0; done && provenance->inputs == 1 && i < provenance->indexed_dimensions; i++)
        done = add_position(out, provenance->indexed[i], memory, error);
    for (int axis = 0; done && axis < result->axes.rank; axis++) {
        const Axis *own = &result->axes.axis[axis];
        /* It may have auxiliary dates all the same. */
        bool is_bare =
            own->dimensions == 1 && !own->lost_coordinates && !own->dimension[0]->has_coordinates;
        done = own->extent != 1 ||
               add_position(out, is_bare ? own->dimension[0] : kept[axis].carrier, memory, error);
    }
    return done;
}

/* Adds what the input calls itself, if the result is still that. */
static bool add_quantity(Text *out, const Metadata *input, Error *error)
{
    int file = metadata_first_file(input);
    Variable *variable = variable_revisit(input, file, error);
    if (!variable)
        return false;
    Text name = {0};
    variable_add_string(variable, "long_name", &name);
    if (name.length == 0) {
        variable_add_string(variable, "standard_name", &name);
        for (char *bar = name.data; bar && (bar = strchr(bar, '_'));)
            *bar = ' ';
    }
    caption_add_text(out, text_string(&name));
    text_free(&name);
    return variable_leave(variable, true, "read its attributes", error);
}

static bool write_values(Caption *caption, const FigureOptions *asked, const Result *result,
                         Error *error)
{
    const Provenance *provenance = &result->provenance;
    const Metadata *input = provenance->like > 0 ? provenance->input[0] : NULL;
    bool is_same = input && provenance->keeps == KEEPS_QUANTITY;
    if (is_same && !asked->title && !add_quantity(&caption->title, input, error))
        return false;
    if (asked->label) {
        caption_add_text(&caption->values, asked->label);
        return true;
    }
    if (is_same)
        caption_add_text(&caption->values, basename(input->datasets.items[0]));
    if (input && provenance->keeps >= KEEPS_UNITS && input->decoded)
        caption_add_units(&caption->values, text_string(&input->units));
    return true;
}

bool caption_write(Caption *caption, const OutputOptions *options, const Result *result,
                   Error *error)
{
    const FigureOptions *asked = &options->figure;
    Text positions = {0};
    bool done = write_values(caption, asked, result, error) &&
                add_positions(&positions, result, options->memory.limit, error);
    /* A formula, or the one operand of convert, says it all. */
    int next = asked->word_count > 1 &&
               (strcmp(asked->words[0], "eval") == 0 || strcmp(asked->words[0], "convert") == 0);
    if (asked->title)
        caption_add_text(&caption->title, asked->title);
    else if (caption->title.length == 0 && next < asked->word_count)
        caption_add_text(&caption->title, asked->words[next++]);
    Text *source = &caption->source;
    text_add(source, text_string(&positions));
    for (const char *gap = source->length > 0 ? " · " : ""; next < asked->word_count; gap = "  ") {
        text_add(source, gap);
        caption_add_text(source, asked->words[next++]);
    }
    done = done && ((!positions.failed && !source->failed && !caption->title.failed &&
                     !caption->values.failed) ||
                    fail_no_memory(error));
    text_free(&positions);
    return done;
}

void caption_free(Caption *caption)
{
    text_free(&caption->title);
    text_free(&caption->source);
    text_free(&caption->values);
}
