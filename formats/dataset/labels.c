#include "formats/dataset/labels.h"

#include "core/sizes.h"
#include "formats/dataset/variable_attributes.h"
#include "formats/dataset/verbatim.h"

#include <string.h>
#include <strings.h>

static bool has_known_encoding(Variable *variable)
{
    static const char *const KNOWN[] = {"",       "utf-8",   "utf8",      "ascii",
                                        "latin1", "latin-1", "iso-8859-1"};
    Text encoding = {0};
    variable_add_string(variable, "_Encoding", &encoding);
    bool is_known = false;
    for (int i = 0; i < COUNT_OF(KNOWN); i++)
        is_known |= strcasecmp(text_string(&encoding), KNOWN[i]) == 0;
    text_free(&encoding);
    return is_known;
}

void variable_take_as_labels(Variable *variable)
{
    Shape shape = variable->shape;
    if (shape.rank != 2 || shape.dim[1] < 1 || shape.dim[1] > WIDEST_LABEL || variable->reversed ||
        verbatim_kind(variable) != VERBATIM_CHARACTERS || !has_known_encoding(variable))
        return;
    variable->label_width = shape.dim[1];
    variable->shape = (Shape){1, {shape.dim[0]}};
    variable->is_text = true;
    variable->type_name = "string";
    variable->type_details = 0;
}

void label_add(Text *strings, const char *stored, int64_t width)
{
    char label[WIDEST_LABEL + 1];
    memcpy(label, stored, (size_t)width);
    label[width] = '\0';
    bool is_utf8 = !label[text_valid_length(label)];
    for (const unsigned char *next = (const unsigned char *)label; *next; next++)
        if (is_utf8 || *next < 0x80)
            text_add_bytes(strings, (const char *)next, 1);
        else
            text_printf(strings, "%c%c", 0xc0 | *next >> 6, 0x80 | (*next & 0x3f));
    text_add_bytes(strings, "", 1);
}
