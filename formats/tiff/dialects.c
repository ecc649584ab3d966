#include "formats/tiff/dialects.h"

#include "core/sizes.h"

#include <string.h>

enum { TAG_LSM = 34412, TAG_MICRO_MANAGER = 51123 };
enum { MICRO_MANAGER_HEADER = 8, INDEX_MAP_MARK = 54773648, NDTIFF_MARK = 483729 };

/* Any one of the signs tells. */
static const struct {
    const char *name;
    int tag;
    const char *software, *description; /* how they begin */
    const char *within_description;
} DIALECTS[] = {
    {"FluoView", .tag = 34362},
    {"Olympus SIS", .tag = 33560},
    {"Olympus SIS", .tag = 33471},
    {"Hamamatsu NDPI", .tag = 65420},
    {"Molecular Dynamics GEL", .tag = 33445},
    {"Aperio SVS", .description = "Aperio "},
    {"Leica SCN", .within_description = "</scn>"},
    {"PerkinElmer QPTIFF", .software = "PerkinElmer-QPI"},
    {"Ventana BIF", .software = "ScanOutputManager"},
    {"Ventana BIF", .software = "Ventana", .description = "Label Image"},
    {"Philips DP", .software = "Philips DP"},
    {"Indica Labs", .software = "IndicaLabsImageWriter"},
    {"ISS Vista", .software = "ISS Vista"},
    {"ScanImage", 0, "SI.", "state.", "scanimage.SI"},
};

static bool begins(const char *text, const char *start)
{
    return start && strncmp(text, start, strlen(start)) == 0;
}

static bool has_micro_manager_index(Directory first)
{
    if (!directory_tag(first, TAG_MICRO_MANAGER, 0).count)
        return false;
    int64_t mark = tiff_file_number(first.file, 4, MICRO_MANAGER_HEADER);
    return mark == INDEX_MAP_MARK || mark == NDTIFF_MARK;
}

const char *dialect_of(Directory first, const char *description, bool *overrides)
{
    const char *name = directory_tag(first, TAG_LSM, 0).count ? "Zeiss LSM"
                       : has_micro_manager_index(first)       ? "Micro-Manager"
                                                              : NULL;
    *overrides = name != NULL;
    Text software = {0};
    tag_text(directory_tag(first, TAG_SOFTWARE, 0), &software);
    for (int i = 0; !name && i < COUNT_OF(DIALECTS); i++) {
        const char *within = DIALECTS[i].within_description;
        if ((DIALECTS[i].tag && directory_tag(first, DIALECTS[i].tag, 0).count) ||
            begins(text_string(&software), DIALECTS[i].software) ||
            begins(description, DIALECTS[i].description) || (within && strstr(description, within)))
            name = DIALECTS[i].name;
    }
    text_free(&software);
    return name;
}
