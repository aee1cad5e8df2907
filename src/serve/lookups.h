// lookups.h: the requests that an index answers by itself, and at once.
#pragma once
#include "serve/index.h"
#include "serve/request.h"

bool hd_is_lookup(const char *route);
/** Writes JSON, but for a tile. Any number of threads may ask. */
bool hd_look_up(const struct hd_index *index, const hd_places *source_folders,
                const struct hd_request *request, FILE *out, struct hd_error *error);
