
#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"
#include "formats/names/array_name.h"
#include "formats/tiff/compressions.h"
#include "formats/tiff/store.h"
#include "formats/tiff/tiff.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Dataset base;
    TiffFile *file;
} TiffDataset;

typedef struct {
    Variable base;
    Series series;
    uint8_t fill[16];
    char type_name[64];
} TiffVariable;

bool tiff_recognise(const Input *input, const char *head, bool *found, Error *error)
{
    (void)input, (void)error;
    *found = memcmp(head, "II*\0", 4) == 0 || memcmp(head, "II+\0", 4) == 0 ||
             memcmp(head, "MM\0*", 4) == 0 || memcmp(head, "MM\0+", 4) == 0;
    return true;
}

static Dataset *open_dataset(const Dataset *base, Error *error)
{
    TiffDataset *self = allocate(sizeof *self, error);
    if (!self || !(self->file = tiff_file_open(base->input, base->label, error))) {
        free(self);
        return NULL;
    }
    self->base = *base;
    return &self->base;
}

static void close_dataset(Dataset *dataset)
{
    tiff_file_close(((TiffDataset *)dataset)->file);
}

static void name_type(TiffVariable *self)
{
    static const char *const FORMATS[] = {"unknown", "unsigned",        "signed", "float",
                                          "untyped", "complex integer", "complex"};
    const PageLayout *layout = &self->series.layout;
    snprintf(self->type_name, sizeof self->type_name, "%" PRId64 "-bit %s", layout->bits,
             FORMATS[layout->sample_format <= SAMPLE_COMPLEX ? layout->sample_format : 0]);
    self->base.type_name = self->type_name;
}

/* The letters Q and I stand for any axis, and one that is there twice tells nothing. */
static bool name_axes(TiffVariable *self)
{
    const char *axes = self->series.axes;
    size_t rank = (size_t)self->series.shape.rank;
    bool named = true;
    for (size_t axis = 0; named && axis < rank; axis++) {
        char name[] = {axes[axis], '\0'};
        bool tells =
            !strchr("QI", *name) && memchr(axes, *name, rank) == memrchr(axes, *name, rank);
        named = string_list_add(&self->base.dimensions, tells ? name : "");
    }
    return named;
}

static bool name_filters(TiffVariable *self)
{
    const PageLayout *layout = &self->series.layout;
    char name[32];
    snprintf(name, sizeof name, "predictor:%" PRId64, layout->predictor);
    if (layout->predictor != PREDICTOR_NONE && !string_list_add(&self->base.filters, name))
        return false;
    const char *known = compression_find(layout->compression).name;
    snprintf(name, sizeof name, "%" PRId64, layout->compression);
    return layout->compression == COMPRESSION_NONE ||
           string_list_add(&self->base.filters, known ? known : name);
}

/* A number that the type cannot hold marks nothing. Any other text is left for CF to refuse. */
static bool read_nodata(TiffVariable *self)
{
    Variable *variable = &self->base;
    Directory first = {self->series.file, series_page(&self->series, 0)->directory};
    Text text = {0};
    tag_text(directory_tag(first, TAG_GDAL_NODATA, 0), &text);
    char *comma = text.length ? strchr(text.data, ',') : NULL;
    if (comma)
        *comma = '.';
    DType dtype = variable->dtype == DTYPE_BOOL ? DTYPE_UINT8 : dtype_part(variable->dtype);
    Number number;
    bool read = !text.failed;
    if (text.length > 0 && !number_parse(text.data, &number)) {
        read = variable_set_string(variable, "_FillValue", text.data);
    } else if (text.length > 0 && number_cast(&number, dtype)) {
        Attribute value = attribute_of_number(number, dtype);
        read = !value.values.failed && variable_set_attribute(variable, "_FillValue", &value);
        if (read)
            memcpy(self->fill, value.values.data, (size_t)dtype_size(dtype));
        attribute_free(&value);
    }
    text_free(&text);
    return read;
}

static bool find(Dataset *dataset, const char *path, Variable **found, Error *error)
{
    bool as_pages = strcmp(path, "/pages") == 0;
    if (!as_pages && strcmp(path, "/") != 0)
        return true;
    TiffFile *file = ((TiffDataset *)dataset)->file;
    TiffVariable *self = variable_create(dataset, path, sizeof *self, error);
    bool done = self && series_find(file, dataset->path, as_pages, &self->series, error);
    if (done) {
        self->base.dtype = page_dtype(&self->series.layout);
        self->base.shape = self->series.shape;
        self->base.chunks = series_chunks(&self->series);
        /* A stack of one page may have kept its axis. */
        bool is_page = shape_elements(&self->base.shape) == page_elements(&self->series.layout) &&
                       self->series.layout.extent[PAGE_DEPTH] == 1;
        char first = self->series.axes[0];
        self->base.is_frame =
            (is_page || first == 'Z' || first == 'C') && self->base.shape.dim[0] > 1;
        name_type(self);
        done = ((name_axes(self) && name_filters(self) &&
                 (self->base.dtype == DTYPE_NONE || read_nodata(self))) ||
                fail_no_memory(error)) &&
               tiff_file_check(file, error);
    }
    if (done)
        *found = &self->base;
    else if (self)
        variable_close(&self->base);
    return done;
}

static void close_variable(Variable *variable)
{
    series_free(&((TiffVariable *)variable)->series);
}

static Variable *look_up(Dataset *dataset, ArrayName *name, Error *error)
{
    Variable *found;
    if (!dataset_find(dataset, name->dataset, &found, error))
        return NULL;
    if (!found) {
        error_set(error, ERROR_NOT_FOUND, "%s: a TIFF file has no datasets but / and /pages",
                  name->label);
        return NULL;
    }
    if (name->dataset[0] || !((TiffVariable *)found)->series.leaves_pages_out ||
        warnings_add(name->warnings, error,
                     "%s: is taken to mean its first image, of shape %s, but holds more; name %s:/ "
                     "if that is meant, or %s:/pages for all pages that are like the first",
                     name->label, shape_text(&found->shape).text, name->path, name->path))
        return found;
    variable_close(found);
    return NULL;
}

static Source *open_source(Variable *variable, const Source *layout, StringList *holders,
                           Error *error)
{
    (void)holders;
    const TiffVariable *self = (const TiffVariable *)variable;
    return series_source_open(&self->series, variable->dataset->input, layout, self->fill, error);
}

const DatasetFormat TIFF_FORMAT = {"TIFF",
                                   open_dataset,
                                   find,
                                   .open_source = open_source,
                                   .close = close_dataset,
                                   .close_variable = close_variable,
                                   .look_up = look_up};
