// spelling.h: how near a typed word is to a known one.
#pragma once
#include <stdbool.h>

/** Whether `typed` could be a slip for `known`. */
bool hd_is_near(const char *typed, const char *known);
