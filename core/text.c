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

/* The length of the well-formed, printable UTF-8 character at `string`, or 0. */
static size_t printable_length(const char *string, uint32_t *code)
{
    static const uint32_t SMALLEST[] = {0, 0x20, 0xa0, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)string;
    *code = bytes[0];
    if (*code < 0x80)
        return *code >= 0x20 && *code != 0x7f;
    if (*code < 0xc2 || *code > 0xf4)
        return 0;
    size_t length = 2 + (size_t)(*code >= 0xe0) + (size_t)(*code >= 0xf0);
    uint32_t value = *code & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = value >= 0xd800 && value < 0xe000;
    return value < SMALLEST[length] || value > 0x10ffff || surrogate ? 0 : length;
}

static void add_escaped(Text *text, const char *string, bool json)
{
    while (*string) {
        uint32_t code;
        size_t length = printable_length(string, &code);
        /* A well-formed C1 control is one character, not two Latin-1 ones. */
        if (json && code == 0xc2 && ((unsigned char)string[1] & 0xe0) == 0x80)
            code = (unsigned char)*++string;
        if (json && (code == '"' || code == '\\'))
            text_add(text, "\\");
        if (length)
            text_add_bytes(text, string, length);
        else
            text_printf(text, json ? "\\u%04x" : "\\x%02x", code);
        string += length ? length : 1;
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
