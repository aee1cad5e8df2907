// page.h: the viewer as one HTML document, for the server and for the export alike.
#pragma once
#include "base/error.h"
#include "base/interner.h"

#include <stdio.h>

/** The files of viewer/, which the build puts into the program. They end with a row of zeros. */
extern const struct hd_viewer_file {
    const char *name, *text;
} hd_viewer_files[];

struct hd_secret {
    char text[49];
};
/** 192 random bits, in hex. */
bool hd_make_secret(struct hd_secret *secret, struct hd_error *error);

/** Data that the page finds in itself, by name. */
struct hd_enclosure {
    const char *name;
    struct hd_bytes bytes;
};

/** Without enclosures it asks its server; with them it may fetch nothing. */
bool hd_write_page(const struct hd_enclosure *enclosures, size_t count, FILE *out,
                   struct hd_error *error);
