#include "core/json.h"

#include <pthread.h>

const Library JSON_LIBRARY = {"json-c", "libjson-c.so.5", "libjson-c5", "json_c_version"};

enum { PARSED = 0, UNFINISHED = 1 };
enum { WRITE_SPACED = 1, WRITE_PLAIN_SLASHES = 16 };

/* About what json-c allocates for an object, an array, and each value in one. */
enum { OBJECT_BYTES = 900, ARRAY_BYTES = 350, VALUE_BYTES = 130 };

typedef struct {
    const void *place;
} Iterator;

static struct {
    bool is_bound;
    void *(*new_parser)(int depth);
    Json *(*parse)(void *parser, const char *text, int length);
    int (*status)(void *parser);
    const char *(*describe)(int status);
    size_t (*parsed_bytes)(void *parser);
    void (*free_parser)(void *parser);
    int (*release)(Json *);
    JsonKind (*kind)(const Json *);
    Json *(*member)(const Json *, const char *name);
    Iterator (*begin)(Json *);
    Iterator (*end)(const Json *);
    void (*next)(Iterator *);
    const char *(*name_at)(const Iterator *);
    Json *(*value_at)(const Iterator *);
    size_t (*length)(const Json *);
    Json *(*item)(const Json *, size_t index);
    const char *(*string)(Json *);
    double (*real)(const Json *);
    int64_t (*integer)(const Json *);
    uint64_t (*natural)(const Json *);
    const char *(*text)(Json *, int flags);
} library;

static void bind_library(void)
{
    static const Symbol SYMBOLS[] = {{"json_tokener_new_ex", &library.new_parser},
                                     {"json_tokener_parse_ex", &library.parse},
                                     {"json_tokener_get_error", &library.status},
                                     {"json_tokener_error_desc", &library.describe},
                                     {"json_tokener_get_parse_end", &library.parsed_bytes},
                                     {"json_tokener_free", &library.free_parser},
                                     {"json_object_put", &library.release},
                                     {"json_object_get_type", &library.kind},
                                     {"json_object_object_get", &library.member},
                                     {"json_object_iter_begin", &library.begin},
                                     {"json_object_iter_end", &library.end},
                                     {"json_object_iter_next", &library.next},
                                     {"json_object_iter_peek_name", &library.name_at},
                                     {"json_object_iter_peek_value", &library.value_at},
                                     {"json_object_array_length", &library.length},
                                     {"json_object_array_get_idx", &library.item},
                                     {"json_object_get_string", &library.string},
                                     {"json_object_get_double", &library.real},
                                     {"json_object_get_int64", &library.integer},
                                     {"json_object_get_uint64", &library.natural},
                                     {"json_object_to_json_string_ext", &library.text},
                                     {NULL, NULL}};
    library.is_bound = library_bind(JSON_LIBRARY.file, SYMBOLS);
}

/* Brackets and commas within strings count too, which errs on the safe side. */
static bool fits_memory(const char *text, size_t length)
{
    size_t bytes = 2 * length;
    for (size_t i = 0; i < length && bytes <= JSON_MOST_MEMORY; i++)
        bytes += text[i] == '{'   ? OBJECT_BYTES
                 : text[i] == '[' ? ARRAY_BYTES
                 : text[i] == ',' ? VALUE_BYTES
                                  : 0;
    return bytes <= JSON_MOST_MEMORY;
}

Json *json_parse(const char *text, size_t length, const char *label, Error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, bind_library);
    if (!library.is_bound) {
        error_set(error, ERROR_UNAVAILABLE, "%s: reading JSON needs %s; install %s", label,
                  JSON_LIBRARY.file, JSON_LIBRARY.package);
        return NULL;
    }
    if (!fits_memory(text, length)) {
        error_set(error, ERROR_DATA, "%s: its JSON is too large: the values would take over %s",
                  label, size_text(JSON_MOST_MEMORY).text);
        return NULL;
    }
    void *parser = library.new_parser(JSON_DEEPEST);
    if (!parser)
        return (void)fail_no_memory(error), NULL;
    Json *document = library.parse(parser, text, (int)length);
    int status = library.status(parser);
    size_t end = library.parsed_bytes(parser);
    library.free_parser(parser);
    if (status == PARSED && end == length && json_kind(document) == JSON_OBJECT)
        return document;
    error_set(error, ERROR_DATA, "%s: its JSON is damaged at byte %zu: %s", label, end,
              status == UNFINISHED ? "it is cut short"
              : status == PARSED   ? "it is not one object"
                                   : library.describe(status));
    json_free(document);
    return NULL;
}

void json_free(Json *document)
{
    if (document)
        library.release(document);
}

JsonKind json_kind(const Json *value)
{
    return value ? library.kind(value) : JSON_NULL;
}

Json *json_member(const Json *object, const char *name)
{
    return json_kind(object) == JSON_OBJECT ? library.member(object, name) : NULL;
}

bool json_next_member(Json *object, JsonMember *member)
{
    if (json_kind(object) != JSON_OBJECT)
        return false;
    Iterator at = member->name ? (Iterator){member->place} : library.begin(object);
    if (member->name)
        library.next(&at);
    if (at.place == library.end(object).place)
        return false;
    *member = (JsonMember){library.name_at(&at), library.value_at(&at), at.place};
    return true;
}

int64_t json_length(const Json *array)
{
    return json_kind(array) == JSON_ARRAY ? (int64_t)library.length(array) : 0;
}

Json *json_item(const Json *array, int64_t index)
{
    return index >= 0 && index < json_length(array) ? library.item(array, (size_t)index) : NULL;
}

const char *json_string(Json *value)
{
    return json_kind(value) == JSON_STRING ? library.string(value) : "";
}

bool json_number(const Json *value, Number *number)
{
    JsonKind kind = json_kind(value);
    if (kind == JSON_FLOAT)
        *number = (Number){.is_float = true, .real = library.real(value)};
    else if (kind != JSON_INTEGER && kind != JSON_BOOLEAN)
        return false;
    else if (library.integer(value) < 0)
        *number = number_from_int(library.integer(value));
    else
        *number = (Number){.real = library.real(value), .magnitude = library.natural(value)};
    return true;
}

void json_add_text(Json *value, Text *text)
{
    const char *written = value ? library.text(value, WRITE_SPACED | WRITE_PLAIN_SLASHES) : "null";
    if (note_allocation((void *)written))
        text_add(text, written);
    else
        text->failed = true;
}
