#include "formats/tiff/tags.h"

#include "core/sizes.h"

#include <ctype.h>
#include <string.h>

enum { MOST_TAGS = 4096 }; /* as in libtiff, which refuses a directory with more */

/* A directory is a count, entries of a code, a type, a count and a value, and the next's offset. */
static int count_bytes(const TiffFile *file)
{
    return file->offset_bytes == 8 ? 8 : 2;
}

static int64_t entries(Directory directory)
{
    return min64(tiff_file_number(directory.file, count_bytes(directory.file), directory.offset),
                 MOST_TAGS);
}

static int64_t entry_offset(Directory directory, int64_t entry)
{
    return directory.offset + count_bytes(directory.file) +
           entry * (4 + 2 * directory.file->offset_bytes);
}

Directory directory_first(TiffFile *file)
{
    return (Directory){file, tiff_file_number(file, file->offset_bytes, file->offset_bytes)};
}

Directory directory_next(Directory directory)
{
    TiffFile *file = directory.file;
    return (Directory){file, tiff_file_number(file, file->offset_bytes,
                                              entry_offset(directory, entries(directory)))};
}

Tag directory_tag(Directory directory, int code, int repeat)
{
    static const int TYPE_SIZE[] = {1, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 1, 1, 8, 8, 8};
    TiffFile *file = directory.file;
    int wide = file->offset_bytes;
    for (int64_t entry = 0, count = entries(directory); entry < count; entry++) {
        int64_t at = entry_offset(directory, entry);
        if (tiff_file_number(file, 2, at) != code || repeat-- > 0)
            continue;
        int64_t type = tiff_file_number(file, 2, at + 2);
        Tag tag = {file, type < COUNT_OF(TYPE_SIZE) ? TYPE_SIZE[type] : 1,
                   min64(tiff_file_number(file, wide, at + 4), UINT32_MAX), at + 4 + wide};
        if (tag.count * tag.size > wide)
            tag.offset = tiff_file_number(file, wide, tag.offset);
        return tag;
    }
    return (Tag){0};
}

int64_t tag_number(Tag tag, int64_t index, int64_t otherwise)
{
    return index < tag.count ? tiff_file_number(tag.file, tag.size, tag.offset + index * tag.size)
                             : otherwise;
}

void tag_text(Tag tag, Text *text)
{
    text_clear(text);
    if (tag.count == 0 || tag.size != 1)
        return;
    tag.file->ended_early |= tag.count > tag.file->extent.length - tag.offset;
    tag.file->has_huge_tags |= !tag.file->ended_early && tag.count > MOST_TAG_BYTES;
    char *start = tag.file->ended_early || tag.file->has_huge_tags
                      ? NULL
                      : text_reserve(text, (size_t)tag.count);
    if (!start || !tiff_file_read(tag.file, start, tag.count, tag.offset))
        return;
    char *first = start;
    char *end = start + strnlen(start, (size_t)tag.count);
    while (end > first && isspace((unsigned char)end[-1]))
        end--;
    while (first < end && isspace((unsigned char)*first))
        first++;
    memmove(start, first, (size_t)(end - first));
    text_advance(text, (size_t)(end - first));
}
