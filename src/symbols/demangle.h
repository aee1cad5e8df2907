// demangle.h: from a linker's symbol to the name in the source.
#pragma once
#include <stdbool.h>

/**
 * The name to show for a C, C++, Rust or Fortran symbol, without its version and without the
 * suffixes of compiler-made copies. The caller frees it. NULL only when memory runs out.
 */
char *hd_display_name(const char *symbol);

/** Whether a symbol says more than the bare name in the debug information does. */
bool hd_is_mangled(const char *symbol);

/** The build's own demangler for C++ and Rust: a new string, or NULL if it does not apply. */
char *hd_demangle(const char *symbol);
extern const bool hd_has_rust_demangler;
