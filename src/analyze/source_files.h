// source_files.h: the lines of source files, each read once. A zeroed one is empty.
#pragma once
#include "base/buffer.h"
#include "base/map.h"
#include "symbols/finder.h"

struct hd_source_text {
    struct hd_buffer content;
    hd_id_vector line_starts; // None if it was not found.
    int64_t changed_at;
};

/** Looks beneath each folder for ever shorter ends of the path, and then at the path itself. `id`
 * stands for it. NULL when memory runs out. */
const struct hd_source_text *hd_source_text(struct hd_map *files, uint32_t id, const char *path,
                                            const hd_places *folders);
void hd_source_texts_deinit(struct hd_map *files);
/** Counts from 1. False if there is no such line. */
bool hd_source_line(const struct hd_source_text *text, uint32_t number, struct hd_bytes *line);
