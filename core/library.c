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
