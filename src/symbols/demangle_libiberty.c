#include "symbols/demangle.h"

#include <stddef.h>
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

const bool hd_has_rust_demangler = true;

char *hd_demangle(const char *symbol)
{
    // Rust first: its older symbols are valid C++ too, but would keep their hash and escapes.
    char *name = rust_demangle(symbol, 0);
    return name ? name : cplus_demangle_v3(symbol, DMGL_PARAMS | DMGL_ANSI);
}
