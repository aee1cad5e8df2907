// spelling.h: how near a typed word is to a known one.
#pragma once
#include <stdbool.h>
#include <stddef.h>

/** The letters to add, drop or change. */
size_t hd_spelling_distance(const char *typed, const char *known);
/** Whether `typed` could be a slip for `known`. */
bool hd_is_near(const char *typed, const char *known);
