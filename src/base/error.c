#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

bool hd_fail(struct hd_error *error, enum hd_error_kind kind, const char *format, ...)
{
    if (error->kind != HD_OK)
        return false;
    error->kind = kind;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->cause, sizeof error->cause, format, arguments);
    va_end(arguments);
    return false;
}

bool hd_check_memory(struct hd_error *error)
{
    return !hd_memory_failed() || hd_fail(error, HD_NO_MEMORY, "out of memory");
}
