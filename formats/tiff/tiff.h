/* TIFF files, read as the array that Python's tifffile gives. */
#ifndef FORMATS_TIFF_TIFF_H
#define FORMATS_TIFF_TIFF_H

#include "core/library.h"
#include "formats/dataset/dataset.h"

/* "/" is the file's first series, and "/pages" stacks its pages whatever it says of them. */
extern const DatasetFormat TIFF_FORMAT;

extern const Library TIFF_LIBRARY, XML_LIBRARY;

bool tiff_recognise(const Input *input, const char *head, bool *found, Error *error);

#endif
