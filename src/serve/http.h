// http.h: serves a site on loopback, from threads of its own.
#pragma once
#include "serve/site.h"

extern const bool hd_has_http;

struct hd_http;

/** With port 0 it takes a free one, and says which. */
struct hd_http *hd_http_create(struct hd_site *site, uint16_t *port, struct hd_error *error);
/** Waits for the replies that are under way. */
void hd_http_destroy(struct hd_http *http);
