#include "formats/cf/netcdf_names.h"

#include "core/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

void netcdf_mend_name(char mended[NETCDF_NAME_CAPACITY], const char *name, size_t length)
{
    snprintf(mended, NETCDF_NAME_CAPACITY, "%.*s", (int)length, name);
    for (char *invalid = mended; *(invalid += text_valid_length(invalid));)
        *invalid = '_';
    for (unsigned char *byte = (unsigned char *)mended; *byte; byte++) {
        bool is_first = byte == (unsigned char *)mended;
        if (iscntrl(*byte) || *byte == '/' || (*byte == ' ' && !byte[1]) ||
            (is_first && *byte < 0x80 && !isalnum(*byte)))
            *byte = '_';
    }
}

bool netcdf_check_name(const char *name, size_t length, const char *label, Error *error)
{
    char mended[NETCDF_NAME_CAPACITY];
    netcdf_mend_name(mended, name, length);
    return (strlen(mended) == length && memcmp(mended, name, length) == 0) ||
           fail(error, ERROR_USAGE,
                "%s: netCDF forbids the name '%.*s'; use UTF-8 that starts with a letter, digit "
                "or _, such as '%s', or write .h5",
                label, (int)length, name, mended);
}

bool netcdf_check_path(const char *path, const char *label, Error *error)
{
    for (size_t length; *path++ == '/'; path += length) {
        length = strcspn(path, "/");
        if (!netcdf_check_name(path, length, label, error))
            return false;
    }
    return true;
}
