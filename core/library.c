#include "core/library.h"

#include <dlfcn.h>
#include <string.h>

bool library_bind(const char *library, const Symbol *symbols)
{
    void *handle = dlopen(library, RTLD_LAZY | RTLD_LOCAL);
    for (; handle && symbols->name; symbols++) {
        void *address = dlsym(handle, symbols->name);
        if (!address)
            return false;
        /* ISO C has no cast from dlsym's result to a function pointer. */
        memcpy(symbols->function, &address, sizeof address);
    }
    return handle != NULL;
}

const char *library_version(const Library *library)
{
    const char *(*version)(void) = NULL;
    if (!library_bind(library->file, (Symbol[]){{NULL, NULL}}))
        return NULL;
    library_bind(library->file, (Symbol[]){{library->version_function, &version}, {NULL, NULL}});
    return version ? version() : library->file;
}
