// error.h: why something failed. Code branches on the kind; people read the cause.
#pragma once
#include "base/memory.h"

#include <stdint.h>

enum hd_error_kind {
    HD_OK,
    HD_TRUNCATED,
    HD_CORRUPT,
    HD_NO_MEMORY,
    HD_SYSTEM,    // The operating system refused.
    HD_WRONG_CALL // The user asked for something that makes no sense.
};

struct hd_error {
    enum hd_error_kind kind;
    uint64_t offset; // Start of the offending field, for parsers.
    char cause[600]; // Inline, so that reporting never allocates.
};

/** Records a failure unless one is recorded already. Returns false. */
bool hd_fail(struct hd_error *error, enum hd_error_kind kind, const char *format, ...)
    __attribute__((cold)) HD_PRINTF(3, 4);

/** Fails with HD_NO_MEMORY if any allocation has failed. */
bool hd_check_memory(struct hd_error *error);
