/* OME-TIFF describes its images in XML. The first that has pages is the series. */
#include "core/sizes.h"
#include "formats/tiff/series.h"
#include "formats/tiff/tiff.h"

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

const Library XML_LIBRARY = {"Expat", "libexpat.so.1", "libexpat1", "XML_ExpatVersion"};

enum { PLANE_AXES = 3, MOST_DEPTH = 64, PIECE_BYTES = 1 << 20, XML_NO_MEMORY = 1 };

static struct {
    bool is_bound;
    void *(*create)(const char *encoding);
    void (*set_context)(void *parser, void *context);
    void (*handle_elements)(void *parser, void (*start)(void *, const char *, const char **),
                            void (*end)(void *, const char *));
    void (*handle_text)(void *parser, void (*text)(void *, const char *, int));
    int (*parse)(void *parser, const char *text, int length, int is_last);
    int (*stop)(void *parser, unsigned char resumable);
    int (*error_code)(void *parser);
    void (*free)(void *parser);
} xml;

static void bind_expat(void)
{
    static const Symbol SYMBOLS[] = {{"XML_ParserCreate", &xml.create},
                                     {"XML_SetUserData", &xml.set_context},
                                     {"XML_SetElementHandler", &xml.handle_elements},
                                     {"XML_SetCharacterDataHandler", &xml.handle_text},
                                     {"XML_Parse", &xml.parse},
                                     {"XML_StopParser", &xml.stop},
                                     {"XML_GetErrorCode", &xml.error_code},
                                     {"XML_ParserFree", &xml.free},
                                     {NULL, NULL}};
    xml.is_bound = library_bind(XML_LIBRARY.file, SYMBOLS);
}

/* A further axis that is folded into one of the three. */
typedef struct {
    char letter;
    int64_t extent;
} Modulo;

typedef struct {
    void *parser;
    const char *file_name;
    int64_t directories; /* that the file has */
    int depth;
    const char *problem;
    bool is_binary_only, is_done, has_more_images;
    bool in_image, in_pixels, in_data, in_uuid, in_annotation;
    Text own_uuid, uuid, annotation;

    /* Of the image. Its planes' axes are listed from the slowest. */
    char axes[PLANE_AXES];
    int64_t extent[PLANE_AXES], height, width, samples;
    Modulo modulo[PLANE_AXES];
    Modulo *labelled; /* whose labels are being counted */
    Text planes;      /* for each, as int32: the number of its directory plus 1, or 0 */
} Ome;

static void give_up(Ome *self, const char *problem)
{
    self->problem = self->problem ? self->problem : problem;
    xml.stop(self->parser, false);
}

static const char *find(const char **attributes, const char *name, const char *otherwise)
{
    for (; *attributes; attributes += 2)
        if (strcmp(*attributes, name) == 0)
            return attributes[1];
    return otherwise;
}

/* A negative `otherwise` means that it is needed. */
static int64_t find_count(Ome *self, const char **attributes, const char *name, int64_t otherwise)
{
    const char *text = find(attributes, name, NULL);
    int64_t count = otherwise;
    if ((text && !parse_count(text, &count)) || count < 0 || count > UINT32_MAX)
        give_up(self, "lacks a size, or has one that makes no sense");
    return clamp64(count, 0, UINT32_MAX);
}

static void start_pixels(Ome *self, const char **attributes)
{
    const char *order = find(attributes, "DimensionOrder", "");
    if (strlen(order) != 5 || strncmp(order, "XY", 2) != 0 || !strchr(order, 'Z') ||
        !strchr(order, 'C') || !strchr(order, 'T')) {
        give_up(self, "has an unknown DimensionOrder");
        return;
    }
    for (int axis = 0; axis < PLANE_AXES; axis++) {
        self->axes[axis] = order[4 - axis];
        char name[] = {'S', 'i', 'z', 'e', self->axes[axis], '\0'};
        self->extent[axis] = find_count(self, attributes, name, -1);
    }
    self->height = find_count(self, attributes, "SizeY", -1);
    self->width = find_count(self, attributes, "SizeX", -1);
    self->samples = 0;
    self->in_pixels = true;
}

static int plane_axis(const Ome *self, char letter)
{
    const char *found = memchr(self->axes, letter, PLANE_AXES);
    return found ? (int)(found - self->axes) : -1;
}

static void start_channel(Ome *self, const char **attributes)
{
    int64_t samples = max64(find_count(self, attributes, "SamplesPerPixel", 1), 1);
    if (self->samples == 0)
        self->extent[plane_axis(self, 'C')] /= samples;
    else if (samples != self->samples)
        give_up(self, "has channels with different numbers of samples");
    self->samples = samples;
}

/* Beyond MOST_PAGES if it is too many. */
static int64_t count_planes(const Ome *self)
{
    int64_t count = 1;
    for (int axis = 0; axis < PLANE_AXES; axis++)
        count = min64(count * self->extent[axis], MOST_PAGES + 1);
    return count;
}

static void start_data(Ome *self, const char **attributes)
{
    int64_t planes = count_planes(self);
    int64_t directory = find_count(self, attributes, "IFD", 0);
    int64_t count =
        find_count(self, attributes, "NumPlanes", find(attributes, "IFD", NULL) != NULL);
    count = find_count(self, attributes, "PlaneCount", count);
    count = min64(count ? count : self->directories, self->directories - directory);
    if (planes > MOST_PAGES) {
        give_up(self, "states more planes than a file may have pages");
        return;
    }
    int64_t first = 0;
    for (int axis = 0; axis < PLANE_AXES; axis++) {
        char name[] = {'F', 'i', 'r', 's', 't', self->axes[axis], '\0'};
        int64_t index = find_count(self, attributes, name, 0);
        if (index >= self->extent[axis] || planes == 0)
            return;
        first = first * self->extent[axis] + index;
    }
    self->in_data = true;
    self->has_more_images |= count > planes - first;
    count = min64(count, planes - first);
    while ((int64_t)(self->planes.length / sizeof(int32_t)) < planes && !self->planes.failed)
        text_add_bytes(&self->planes, &(int32_t){0}, sizeof(int32_t));
    for (int64_t i = 0; i < count && !self->planes.failed; i++)
        ((int32_t *)(void *)self->planes.data)[first + i] = (int32_t)(directory + i + 1);
}

static void start_modulo(Ome *self, int axis, const char **attributes)
{
    static const char *const TYPES[] = {"Aangle", "Pphase", "Rtile", "Hlifetime", "Elambda"};
    Modulo *modulo = &self->modulo[axis];
    *modulo = (Modulo){'Q', 0};
    for (int i = 0; i < COUNT_OF(TYPES); i++)
        if (strcmp(find(attributes, "Type", ""), TYPES[i] + 1) == 0)
            modulo->letter = TYPES[i][0];
    const char *start = find(attributes, "Start", NULL);
    self->labelled = start ? NULL : modulo;
    double step = strtod(find(attributes, "Step", "1"), NULL);
    double end = strtod(find(attributes, "End", "nan"), NULL) + step;
    double steps = start ? ceil((end - strtod(start, NULL)) / step) : 0;
    modulo->extent = steps > 0 && steps <= MOST_PAGES ? (int64_t)steps : 0;
}

static bool ends(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static void start_in_image(Ome *self, const char *name, const char **attributes)
{
    if (self->depth == 3 && ends(name, "Pixels") && self->planes.length == 0)
        start_pixels(self, attributes);
    else if (self->depth == 3 && ends(name, "AnnotationRef") && self->annotation.length == 0)
        text_add(&self->annotation, find(attributes, "ID", ""));
    else if (self->depth == 4 && self->in_pixels && ends(name, "Channel"))
        self->planes.length ? give_up(self, "lists a channel after its planes")
                            : start_channel(self, attributes);
    else if (self->depth == 4 && self->in_pixels && ends(name, "TiffData"))
        start_data(self, attributes);
    else if (self->depth == 5 && self->in_data && ends(name, "UUID")) {
        /* Without a UUID of its own, the file is known by its name. */
        self->in_uuid = self->own_uuid.length > 0 ||
                        strcasecmp(find(attributes, "FileName", ""), self->file_name) != 0;
        text_clear(&self->uuid);
    }
}

static void start_element(void *context, const char *name, const char **attributes)
{
    Ome *self = context;
    const char *along = strstr(name, "ModuloAlong");
    if (++self->depth > MOST_DEPTH)
        give_up(self, "is nested too deeply");
    else if (self->depth == 1)
        text_add(&self->own_uuid, find(attributes, "UUID", ""));
    else if (self->depth == 2) {
        self->is_binary_only |= ends(name, "BinaryOnly") && !self->is_done;
        self->has_more_images |= ends(name, "Image") && self->is_done;
        self->in_image = ends(name, "Image") && !self->is_done && !self->is_binary_only;
        if (self->in_image)
            text_clear(&self->annotation);
    } else if (self->in_image)
        start_in_image(self, name, attributes);
    else if (self->depth == 3)
        self->in_annotation =
            self->is_done && ends(find(attributes, "Namespace", ""), "modulo") &&
            strcmp(find(attributes, "ID", ""), text_string(&self->annotation)) == 0;
    else if (self->in_annotation && along && plane_axis(self, along[strlen("ModuloAlong")]) >= 0)
        start_modulo(self, plane_axis(self, along[strlen("ModuloAlong")]), attributes);
    else if (self->labelled && ends(name, "Label"))
        self->labelled->extent++;
}

static void add_text(void *context, const char *text, int length)
{
    Ome *self = context;
    if (self->in_uuid)
        text_add_bytes(&self->uuid, text, (size_t)length);
}

static void end_element(void *context, const char *name)
{
    Ome *self = context;
    if (self->in_uuid && (self->own_uuid.length == 0 ||
                          strcmp(text_string(&self->uuid), text_string(&self->own_uuid)) != 0))
        give_up(self, "has planes in other files");
    self->in_uuid = false;
    self->labelled = strstr(name, "ModuloAlong") ? NULL : self->labelled;
    self->in_data &= self->depth > 4;
    self->in_pixels &= self->depth > 3;
    self->is_done |= self->depth == 2 && self->planes.length > 0;
    self->in_image &= self->depth-- > 2;
}

/* Sets `is_xml` unless the text is not well-formed. */
static bool parse(Ome *self, const Text *text, bool *is_xml, Error *error)
{
    if (!(self->parser =
              xml.create(text_valid_length(text->data) == text->length ? "UTF-8" : "ISO-8859-1")))
        return fail_no_memory(error);
    xml.set_context(self->parser, self);
    xml.handle_elements(self->parser, start_element, end_element);
    xml.handle_text(self->parser, add_text);
    *is_xml = true;
    for (int64_t at = 0, length = (int64_t)text->length; *is_xml && at < length; at += PIECE_BYTES)
        *is_xml = xml.parse(self->parser, text->data + at, (int)min64(length - at, PIECE_BYTES),
                            at + PIECE_BYTES >= length);
    bool had_memory = xml.error_code(self->parser) != XML_NO_MEMORY && !self->planes.failed;
    xml.free(self->parser);
    return had_memory || fail_no_memory(error);
}

static bool build_series(const Ome *self, Series *series, Error *error)
{
    const int32_t *planes = (const void *)self->planes.data;
    int64_t count = count_planes(self);
    for (int64_t plane = 0; plane < count; plane++) {
        if (planes[plane] == 0)
            return series_refuse(
                series, error, "lacks plane %" PRId64 " of the %" PRId64 " that its OME-XML states",
                plane, count);
        if (!series_add_page(series, series_directory(series, planes[plane] - 1), error))
            return false;
    }
    const int64_t *page = series->layout.extent;
    if (self->height != page[PAGE_ROW] || self->width != page[PAGE_COLUMN] ||
        page[PAGE_DEPTH] > 1 || max64(self->samples, 1) != page[PAGE_PLANE] * page[PAGE_SAMPLE])
        return series_refuse(series, error, "the sizes in its OME-XML do not fit its pages");
    for (int axis = 0; axis < PLANE_AXES; axis++) {
        Modulo modulo = self->modulo[axis].letter ? self->modulo[axis] : (Modulo){'Q', 1};
        if (modulo.extent == 0 || self->extent[axis] % modulo.extent != 0)
            return series_refuse(series, error, "a Modulo in its OME-XML does not divide its axis");
        series_add_axis(series, self->axes[axis], self->extent[axis] / modulo.extent);
        series_add_axis(series, modulo.letter, modulo.extent);
    }
    series_add_page_axes(series);
    series_squeeze(series);
    series->leaves_pages_out = self->has_more_images;
    return true;
}

bool ome_series(Series *series, const Text *description, Error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, bind_expat);
    if (!xml.is_bound)
        return fail(error, ERROR_UNAVAILABLE, "%s: OME-TIFF needs %s; install %s",
                    series->file->label, XML_LIBRARY.file, XML_LIBRARY.package);
    Ome self = {.file_name = series->file_name,
                .directories = series_list_directories(series, error)};
    bool is_xml;
    bool done = self.directories >= 0 && parse(&self, description, &is_xml, error) &&
                (!self.problem || series_refuse(series, error, "its OME-XML %s", self.problem)) &&
                (!is_xml || !self.is_done || build_series(&self, series, error));
    text_free(&self.own_uuid);
    text_free(&self.uuid);
    text_free(&self.annotation);
    text_free(&self.planes);
    return done;
}
