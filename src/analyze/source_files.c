#include "analyze/source_files.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "base/file.h"

#include <sys/stat.h>

enum { LARGEST_SOURCE = 64 << 20 };

/** Frees `path`. */
static bool try_file(struct hd_source_text *text, char *path)
{
    HD_AUTO_FREE char *tried = path;
    struct stat status;
    if (!tried || stat(tried, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size ||
        status.st_size > LARGEST_SOURCE || !hd_read_file(tried, &text->content))
        return false;
    text->changed_at = hd_nanoseconds(status.st_mtim);
    struct hd_bytes rest = hd_buffer_bytes(&text->content);
    hd_take(&rest, HD_BYTE_ORDER_MARK);
    while (rest.size && HD_PUSH(text->line_starts, text->content.count - rest.size))
        hd_take_until(&rest, '\n');
    return true;
}

const struct hd_source_text *hd_source_text(struct hd_map *files, uint32_t id, const char *path,
                                            const hd_places *folders)
{
    struct hd_source_text *text = hd_map_get(files, id);
    if (text)
        return text;
    if (!(text = hd_allocate(1, sizeof *text)) || !hd_map_set(files, id, text)) {
        free(text);
        return NULL;
    }
    for (const char *end = path; end; end = *end ? strchr(end + 1, '/') : NULL)
        HD_EACH(folder, *folders)
            if (try_file(text, hd_format("%s/%s", *folder, end)))
                return text;
    try_file(text, hd_format("%s", path));
    return text;
}

void hd_source_texts_deinit(struct hd_map *files)
{
    for (uint32_t place = 0; place < files->size; place++) {
        struct hd_source_text *text = hd_map_at(files, place);
        if (text) {
            hd_buffer_deinit(&text->content);
            free(text->line_starts.at);
        }
        free(text);
    }
    hd_map_deinit(files);
}

bool hd_source_line(const struct hd_source_text *text, uint32_t number, struct hd_bytes *line)
{
    if (!text || !number || number > text->line_starts.count)
        return false;
    struct hd_bytes rest =
        hd_after(hd_buffer_bytes(&text->content), text->line_starts.at[number - 1]);
    *line = hd_take_until(&rest, '\n');
    line->size -= hd_ends(*line, "\r");
    return true;
}
