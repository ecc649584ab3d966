#include "cmd/commands.h"
#include "cmd/console.h"
#include "core/sizes.h"
#include "formats/dataset/catalog.h"
#include "pipeline/run/memory.h"

#include <limits.h>
#include <string.h>

typedef struct {
    Text out;
    int arrays;
    const Options *options;
    int64_t needed; /* by the largest attributes that did not fit, or 0 */
    Error refusal;  /* of those */
} Listing;

/* Names must stay apart, whatever bytes they have. */
static void add_json_name(Text *out, const char *name)
{
    Text escaped = {0};
    text_add_name(&escaped, name ? name : "", "");
    if (escaped.length > 0)
        text_add_json(out, escaped.data);
    else
        text_add(out, "null");
    out->failed |= escaped.failed;
    text_free(&escaped);
}

/* As it would be typed in an operand. */
static void add_typed_name(Text *out, const char *name)
{
    Text escaped = {0};
    text_add_name(&escaped, name, ",[");
    text_add_printable(out, text_string(&escaped));
    out->failed |= escaped.failed;
    text_free(&escaped);
}

static void add_json_shape(Text *out, const char *key, const Shape *shape, bool absent)
{
    text_printf(out, ", \"%s\": %s", key, absent ? "null" : shape_list_text(shape).text);
}

static void add_json_list(Text *out, const char *key, const StringList *list, int length)
{
    text_printf(out, ", \"%s\": [", key);
    for (int i = 0; i < length; i++) {
        text_add(out, i ? ", " : "");
        add_json_name(out, i < list->count ? list->items[i] : NULL);
    }
    text_add(out, "]");
}

static void add_json_ranges(Text *out, const CoordinateRanges *ranges)
{
    for (int i = 0; i < ranges->count; i++) {
        const CoordinateRange *range = &ranges->item[i];
        const char *quote = range->are_dates ? "\"" : "";
        text_add(out, i ? ", " : ", \"ranges\": {");
        add_json_name(out, range->name);
        text_printf(out, ": [%s%s%s, %s%s%s]%s", quote, range->end[0].text, quote, quote,
                    range->end[1].text, quote, i + 1 == ranges->count ? "}" : "");
    }
}

static void add_json(Listing *listing, const ArrayInfo *info)
{
    Text *out = &listing->out;
    text_add(out, listing->arrays++ ? ",\n  {\"file\": " : "\n  {\"file\": ");
    text_add_json(out, info->file);
    text_add(out, ", \"name\": ");
    add_json_name(out, info->name);
    text_printf(out, ", \"dtype\": \"%s\"", info->dtype);
    add_json_shape(out, "shape", &info->shape, info->shapeless);
    add_json_shape(out, "chunks", &info->chunks, info->chunks.rank == 0);
    add_json_list(out, "filters", &info->filters, info->filters.count);
    add_json_list(out, "dimensions", &info->dimensions, info->shape.rank);
    if (info->links.count > 0)
        add_json_list(out, "links", &info->links, info->links.count);
    add_json_ranges(out, &info->ranges);
    text_add(out, ", \"attributes\": {");
    for (int i = 0; i < info->attribute_names.count; i++) {
        text_add(out, i ? ", " : "");
        add_json_name(out, info->attribute_names.items[i]);
        text_printf(out, ": %s", info->attribute_values.items[i]);
    }
    text_add(out, "}}");
}

/* Adds nothing if every item is empty. */
static void add_list(Text *out, const char *title, const StringList *list)
{
    bool any = false;
    for (int i = 0; i < list->count; i++)
        any |= list->items[i][0] != '\0';
    for (int i = 0; any && i < list->count; i++) {
        text_add(out, i ? ", " : title);
        text_add_printable(out, list->items[i][0] ? list->items[i] : "?");
    }
}

static bool is_bookkeeping(const ArrayInfo *info, const char *attribute)
{
    return strcmp(attribute, "_nc3_strict") == 0 || strcmp(attribute, "_NCProperties") == 0 ||
           (info->is_scale && (strcmp(attribute, "CLASS") == 0 || strcmp(attribute, "NAME") == 0));
}

static void add_lines(Listing *listing, const ArrayInfo *info)
{
    Text *out = &listing->out;
    if (info->is_placeholder)
        return;
    text_add_printable(out, info->file);
    if (info->name) {
        text_add(out, ":");
        add_typed_name(out, info->variable ? info->variable : info->name);
    }
    text_printf(out, "  %s  %s", info->dtype,
                info->shapeless ? "no data" : shape_text(&info->shape).text);
    add_list(out, "  dimensions ", &info->dimensions);
    if (info->chunks.rank > 0)
        text_printf(out, "  chunks %s", shape_text(&info->chunks).text);
    add_list(out, "  filters ", &info->filters);
    for (int i = 0; i < info->links.count; i++) {
        text_add(out, i ? ", " : "  also named ");
        add_typed_name(out, info->links.items[i]);
    }
    for (int i = 0; i < info->ranges.count; i++) {
        const CoordinateRange *range = &info->ranges.item[i];
        text_add(out, "\n    ");
        text_add_printable(out, range->name);
        text_printf(out, " from %s to %s%s", range->end[0].text, range->end[1].text,
                    range->are_unordered ? ", not in order" : "");
    }
    for (int i = 0; i < info->attribute_names.count; i++) {
        if (is_bookkeeping(info, info->attribute_names.items[i]))
            continue;
        text_add(out, "\n    ");
        text_add_printable(out, info->attribute_names.items[i]);
        text_printf(out, " = %s", info->attribute_values.items[i]);
    }
    text_add(out, "\n");
}

static void add_array(void *context, const ArrayInfo *info)
{
    Listing *listing = context;
    (listing->options->json ? add_json : add_lines)(listing, info);
    /* A long listing is not kept whole. One that failed stays, to be reported at the end. */
    if (listing->out.length > MIB && !listing->out.failed)
        console_print(&listing->out, &(Error){0});
}

static void skip_array(void *context, const char *file, int64_t bytes)
{
    Listing *listing = context;
    if (bytes > listing->needed)
        memory_refuse(&listing->options->settings, file, "attributes", bytes, &listing->refusal);
    listing->needed = max64(listing->needed, bytes);
}

static bool run(const Options *options, char *const *files, int count, Error *error)
{
    Listing listing = {.options = options};
    CatalogVisitor visitor = {add_array, &listing, memory_ceiling(&options->settings), skip_array,
                              options->warnings};
    text_add(&listing.out, options->json ? "[" : "");
    bool listed = true;
    /* Like ls, it goes on past a bad file. The first error is the one reported. */
    Error later;
    for (int i = 0; i < count; i++)
        listed &= catalog_list(files[i], &visitor, listed ? error : &later);
    if (listed && listing.needed > 0) {
        *error = listing.refusal;
        listed = false;
    }
    if (options->json)
        text_add(&listing.out, listing.arrays ? "\n]\n" : "]\n");
    return console_print(&listing.out, error) && listed;
}

const Command INFO_COMMAND = {
    "info", "FILE...", "each array's type, shape, storage and attributes",
    1,      INT_MAX,   OPTIONS_JSON | OPTIONS_MEMORY,
    run,
};
