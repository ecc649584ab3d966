/* tifffile describes each array that it writes on its first page, as {"shape": [2, 3, 40, 50]} or,
 * long ago, as shape=(2, 3, 40, 50). */
#include "core/json.h"
#include "formats/tiff/series.h"

#include <string.h>

#define OLD_START "shape=("

typedef struct {
    Shape shape;
    char axes[MAX_RANK + 1]; /* empty if they are not given */
    bool is_truncated;       /* only the first page has a directory */
} Shaped;

/* It comes second if the writer gave a description too. */
static bool find_text(Directory directory, Text *text)
{
    for (int i = 0; i < 2; i++) {
        tag_text(directory_tag(directory, TAG_DESCRIPTION, i), text);
        const char *own = text_string(text);
        if ((strncmp(own, OLD_START, strlen(OLD_START)) == 0 ||
             (*own == '{' && strstr(own, "\"shape\":"))) &&
            !strstr(own, "\"mibi."))
            return true;
    }
    return false;
}

bool is_shaped(Directory directory)
{
    Text text = {0};
    bool found = find_text(directory, &text);
    text_free(&text);
    return found;
}

static bool parse_old(char *text, Shape *shape)
{
    char *rest;
    for (char *word = strtok_r(text + strlen(OLD_START), ", )", &rest); word;
         word = strtok_r(NULL, ", )", &rest))
        if (shape->rank == MAX_RANK || !parse_count(word, &shape->dim[shape->rank++]))
            return false;
    return true;
}

static bool read_members(Json *object, Shaped *own)
{
    Json *list = json_member(object, "shape");
    if (json_kind(list) != JSON_ARRAY || json_length(list) > MAX_RANK)
        return false;
    Number number;
    for (Shape *shape = &own->shape; shape->rank < json_length(list); shape->rank++) {
        if (!json_number(json_item(list, shape->rank), &number) || number.negative ||
            !number_cast(&number, DTYPE_INT64))
            return false;
        shape->dim[shape->rank] = (int64_t)number_bits(number);
    }
    own->is_truncated = json_number(json_member(object, "truncated"), &number) && number.real != 0;
    const char *axes = json_string(json_member(object, "axes"));
    size_t letters = strspn(axes, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    if ((int)letters == own->shape.rank && !axes[letters])
        memcpy(own->axes, axes, letters);
    return true;
}

static bool parse(const Series *series, Text *text, Shaped *own, Error *error)
{
    bool is_old = text->data[0] != '{';
    Json *object = is_old ? NULL : json_parse(text->data, text->length, series->file->label, error);
    if (!is_old && !object && error->kind != ERROR_DATA)
        return false;
    bool parsed = is_old ? parse_old(text->data, &own->shape) : read_members(object, own);
    json_free(object);
    return (parsed && shape_check(&own->shape, "", error) && shape_elements(&own->shape) > 0) ||
           series_refuse(series, error, "the shape in its description is empty or makes no sense");
}

/* Sets `pages` to how many the array that starts here fills, or to 0 if it is not described, or
 * the description has outlived a change of size. */
static bool count_pages(Series *series, Directory directory, Shaped *own, int64_t *pages,
                        Error *error)
{
    *pages = 0;
    Text text = {0};
    bool is_there = find_text(directory, &text);
    bool parsed = !is_there || parse(series, &text, own, error);
    text_free(&text);
    if (!is_there || !parsed)
        return parsed;
    PageLayout layout;
    if (!page_read_layout(directory, &layout, error))
        return false;
    Tag inner = directory_tag(directory, TAG_SUBDIRECTORIES, 0);
    directory.offset = tag_number(inner, 0, 0);
    if (shape_elements(&own->shape) % page_elements(&layout) == 0 &&
        (directory.offset == 0 || is_shaped(directory)))
        *pages = shape_elements(&own->shape) / page_elements(&layout);
    return true;
}

bool shaped_series(Series *series, Error *error)
{
    int64_t present = series_list_directories(series, error);
    Shaped first = {0};
    int64_t count = 0;
    bool has_more = false;
    /* No description counts unless every page belongs to one. */
    for (int64_t number = 0, pages; number < present; number += pages) {
        Shaped own = {0};
        Directory directory = series_directory(series, number);
        if (!count_pages(series, directory, &own, &pages, error))
            return false;
        if (pages == 0)
            return true;
        if (number == 0) {
            first = own;
            count = pages;
        }
        has_more |= number > 0 && !is_lesser_image(directory);
        pages = own.is_truncated ? 1 : pages;
    }
    series->leaves_pages_out = has_more;
    for (int axis = 0; axis < first.shape.rank; axis++)
        series_add_axis(series, (char)(first.axes[0] ? first.axes[axis] : 'Q'),
                        first.shape.dim[axis]);
    return present >= 0 &&
           series_take_pages(series, count, first.is_truncated, "description", error);
}
