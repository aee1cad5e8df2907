#include "symbols/demangle.h"

#include "base/file.h"

/** Longer symbols stay as they are: demanglers recurse, and their output can explode. */
enum { LONGEST_SYMBOL = 16 << 10 };

/**
 * The length of the suffix that `dot` starts if it marks a copy or a part of a function, else 0.
 */
static size_t copy_suffix_length(const char *dot)
{
    static const char *const kinds[] = {"cold",  "part",       "isra", "constprop", "lto_priv",
                                        "clone", "localalias", "llvm", "__uniq",    "specialized"};
    const size_t word = strcspn(dot + 1, ".");
    const bool is_number = word && strspn(dot + 1, "0123456789") == word;
    bool known = is_number;
    for (size_t i = 0; i < HD_COUNT(kinds); i++)
        known |= strlen(kinds[i]) == word && memcmp(dot + 1, kinds[i], word) == 0;
    return known ? word + 1 : 0;
}

static void cut_copy_suffixes(char *name)
{
    // Go writes dots within names, and Rust's older scheme writes "..", so only a whole tail goes.
    for (char *dot = strchr(name + (*name != '\0'), '.'); dot; dot = strchr(dot + 1, '.')) {
        const char *end = dot;
        while (*end && copy_suffix_length(end))
            end += copy_suffix_length(end);
        if (!*end) {
            *dot = '\0';
            return;
        }
    }
}

/** The "_MOD_" in gfortran's __module_MOD_name, or NULL. */
static const char *fortran_separator(const char *name)
{
    return hd_starts_with(name, "__") ? strstr(name + 2, "_MOD_") : NULL;
}

bool hd_is_mangled(const char *symbol)
{
    return hd_starts_with(symbol, "_Z") || hd_starts_with(symbol, "_R") ||
           fortran_separator(symbol);
}

static char *demangled(const char *name)
{
    const char *separator = fortran_separator(name);
    if (separator)
        return hd_format("%.*s::%s", (int)(separator - name - 2), name + 2,
                         separator + strlen("_MOD_"));
    char *text = hd_is_mangled(name) && strlen(name) <= LONGEST_SYMBOL ? hd_demangle(name) : NULL;
    return text ? text : hd_copy_text(name, strlen(name));
}

char *hd_display_name(const char *symbol)
{
    const char *version = *symbol ? strchr(symbol + 1, '@') : NULL;
    HD_AUTO_FREE char *name =
        hd_copy_text(symbol, version ? (size_t)(version - symbol) : strlen(symbol));
    if (!name)
        return NULL;
    // A parallel region is a function of its own, named after the one that it stands in.
    char *outlined = strstr(name, "._omp_fn.");
    const long region = outlined ? strtol(outlined + strlen("._omp_fn."), NULL, 10) : 0;
    if (outlined)
        *outlined = '\0';
    if (!strstr(name, "omp_outlined") &&
        !strstr(name, "omp_task_entry")) // clang's are told by number.
        cut_copy_suffixes(name);
    HD_AUTO_FREE char *plain = demangled(name);
    return plain && outlined ? hd_format("%s._omp_fn.%ld", plain, region) : HD_MOVE(plain);
}
