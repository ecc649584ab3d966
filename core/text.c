#include "core/text.h"

#include "core/error.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *text_reserve(Text *text, size_t extra)
{
    if (text->failed)
        return NULL;
    if (!text->data || extra >= text->capacity - text->length) {
        size_t capacity = text->length + extra + 1 + text->length / 2 + 64;
        char *data = note_allocation(realloc(text->data, capacity));
        if (!data) {
            text->failed = true;
            return NULL;
        }
        text->data = data;
        text->capacity = capacity;
    }
    return text->data + text->length;
}

void text_advance(Text *text, size_t used)
{
    text->length += used;
    text->data[text->length] = '\0';
}

void text_add_bytes(Text *text, const void *bytes, size_t length)
{
    char *room = text_reserve(text, length);
    if (room) {
        memcpy(room, bytes, length);
        text_advance(text, length);
    }
}

void text_add(Text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

void text_printf(Text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *string;
    int length = vasprintf(&string, format, arguments);
    va_end(arguments);
    if (!note_allocation(length < 0 ? NULL : string)) {
        text->failed = true;
        return;
    }
    text_add_bytes(text, string, (size_t)length);
    free(string);
}

/* The length of the well-formed UTF-8 character at `string`, or 0. Sets `code` to it, or else to
 * the first byte. */
static size_t character_length(const char *string, uint32_t *code)
{
    static const uint32_t SMALLEST[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)string;
    *code = bytes[0];
    if (*code < 0xc2 || *code > 0xf4)
        return *code < 0x80;
    size_t length = 2 + (size_t)(*code >= 0xe0) + (size_t)(*code >= 0xf0);
    uint32_t value = *code & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = value >= 0xd800 && value < 0xe000;
    if (value < SMALLEST[length] || value > 0x10ffff || surrogate)
        return 0;
    *code = value;
    return length;
}

/* Controls, and the invisible characters that break a line, turn its direction or hide in it. */
static bool is_unprintable(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x061c || code == 0x200b ||
           code == 0x200e || code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfeff;
}

size_t text_valid_length(const char *string)
{
    uint32_t code;
    size_t valid = 0;
    for (size_t length; string[valid] && (length = character_length(string + valid, &code));)
        valid += length;
    return valid;
}

static void add_escaped(Text *text, const char *string, bool json)
{
    for (size_t length; *string; string += length) {
        uint32_t code;
        length = character_length(string, &code);
        bool is_plain = length > 0 && !is_unprintable(code);
        length += length == 0;
        if (json && (code == '"' || code == '\\'))
            text_add(text, "\\");
        if (is_plain)
            text_add_bytes(text, string, length);
        else if (json)
            text_printf(text, "\\u%04x", code);
        for (size_t i = 0; !is_plain && !json && i < length; i++)
            text_printf(text, "\\x%02x", (unsigned char)string[i]);
    }
}

void text_add_printable(Text *text, const char *string)
{
    add_escaped(text, string, false);
}

void text_add_json(Text *text, const char *string)
{
    text_add(text, "\"");
    add_escaped(text, string, true);
    text_add(text, "\"");
}

void text_add_name(Text *text, const char *name, const char *specials)
{
    for (size_t length; *name; name += length) {
        uint32_t code;
        length = character_length(name, &code);
        bool is_ambiguous =
            *name == '\\' && name[1] && (*specials || strchr("x\\", name[1]) || name[1] & 0x80);
        if (length == 0)
            text_printf(text, "\\x%02x", code);
        else if (is_ambiguous || strchr(specials, *name))
            text_add(text, "\\");
        text_add_bytes(text, name, length);
        length += length == 0;
    }
}

const char *text_string(const Text *text)
{
    return text->length ? text->data : "";
}

void text_clear(Text *text)
{
    text->length = 0;
}

void text_free(Text *text)
{
    free(text->data);
    *text = (Text){0};
}
