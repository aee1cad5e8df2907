// What the index knows of single things: their looks, their arrows, and where a name comes next.
#include "analyze/source_files.h"
#include "base/json_text.h"
#include "serve/index.h"

#include <inttypes.h>

enum { LONGEST_CAPTION = 400, LONGEST_LINE = 400 };

static void put_cut_text(FILE *out, struct hd_bytes text, size_t longest)
{
    size_t size = HD_MIN(text.size, longest);
    while (size && size < text.size && (text.data[size] & 0xc0) == 0x80)
        size--;
    HD_AUTO_FREE char *cut = hd_format("%.*s%s", (int)size, text.data, size < text.size ? "…" : "");
    hd_put_json_string(out, cut);
}

static void put_details(const struct hd_index *index, const struct hd_look *look,
                        struct hd_map *files, const hd_places *folders, FILE *out)
{
    fprintf(out, ",\"count\":%" PRIu64 ",\"notes\":%s", look->count,
            look->notes ? index->texts + look->notes : "{}");
    if (!look->file)
        return;
    fprintf(out, ",\"line\":%u,\"file\":", look->line);
    hd_put_json_string(out, index->texts + look->file);
    struct hd_bytes line;
    if (look->line &&
        hd_source_line(hd_source_text(files, look->file, index->texts + look->file, folders),
                       look->line, &line)) {
        fputs(",\"text\":", out);
        put_cut_text(out, line, LONGEST_LINE);
    }
}

void hd_put_looks(const struct hd_index *index, const bool *is_used, bool is_whole,
                  const hd_places *source_folders, FILE *out)
{
    HD_AUTO(hd_source_texts_deinit) struct hd_map files = {0};
    const char *separator = "";
    fputc('{', out);
    for (size_t id = 1; id < index->look_count; id++) {
        if (!is_used[id])
            continue;
        const struct hd_look *look = &index->looks[id];
        fprintf(out, "%s\"%zu\":{\"kind\":\"%s\",\"name\":", separator, id,
                index->texts + look->kind);
        put_cut_text(out, hd_bytes_of(index->texts + look->name),
                     is_whole ? SIZE_MAX : LONGEST_CAPTION);
        if (is_whole)
            put_details(index, look, &files, source_folders, out);
        fputc('}', out);
        separator = ",";
    }
    fputc('}', out);
}

void hd_put_links(const struct hd_index *index, uint32_t track, struct hd_range range, size_t most,
                  FILE *out)
{
    size_t count = 0;
    fputs("{\"links\":[", out);
    for (size_t i = range.start ? hd_count_at_most(index->links, index->link_count,
                                                   sizeof *index->links, range.start - 1)
                                : 0;
         i < index->link_count && index->links[i].time < range.end; i++) {
        const struct hd_link *link = &index->links[i];
        if ((track && link->track != track) || ++count > most)
            continue;
        fprintf(out, "%s[%u,%" PRId64 ",%u,%" PRId64 ",%d,\"%s\",", count > 1 ? "," : "",
                link->track, link->time, link->other_track, link->other_time, link->arrives,
                index->texts + link->kind);
        put_cut_text(out, hd_bytes_of(index->texts + link->about), LONGEST_CAPTION);
        fputc(',', out);
        put_cut_text(out, hd_bytes_of(index->texts + link->other_name), LONGEST_CAPTION);
        fputc(']', out);
    }
    fprintf(out, "],\"count\":%zu}", count);
}

/** Boxes are in the order of their starts, and then of their strips. */
static int64_t find_next(const struct hd_index *index, const struct hd_search *search,
                         struct hd_box_search wanted, struct hd_box *found)
{
    const int64_t strips = (int64_t)index->strip_count;
    int64_t best = -1;
    for (int64_t i = 0; i < strips; i++) {
        const int64_t strip = search->goes_back ? strips - 1 - i : i;
        if (search->goes_back)
            wanted.starts = (struct hd_range){best < 0 ? 0 : found->start + 1,
                                              search->time + (strip < search->strip)};
        else
            wanted.starts = (struct hd_range){search->time + (strip <= search->strip),
                                              best < 0 ? INT64_MAX : found->start};
        if ((search->stays_in_strip ? strip == search->strip : index->is_searched[strip]) &&
            hd_find_box(&index->file, &index->strips[strip], &wanted, found))
            best = strip;
    }
    return best;
}

void hd_put_search(const struct hd_index *index, const struct hd_search *search, FILE *out)
{
    HD_AUTO_FREE bool *is_wanted = hd_allocate(index->look_count, sizeof *is_wanted);
    struct hd_box_search wanted = {.goes_back = search->goes_back, .is_wanted = is_wanted};
    uint64_t count = 0;
    for (size_t id = 1; is_wanted && id < index->look_count; id++) {
        const struct hd_look *look = &index->looks[id];
        is_wanted[id] = strcasestr(index->texts + look->name, search->text);
        count += is_wanted[id] ? look->count : 0;
        wanted.names |= (uint64_t)is_wanted[id] << look->name_bit;
    }
    struct hd_box box = {0};
    const int64_t strip = find_next(index, search, wanted, &box);
    fprintf(out, "{\"count\":%" PRIu64 ",\"found\":", count);
    if (strip < 0)
        fputs("null}", out);
    else
        fprintf(out,
                "{\"strip\":%" PRId64 ",\"start\":%" PRId64 ",\"end\":%" PRId64 ",\"busy\":%" PRId64
                ",\"count\":1,\"look\":%u}}",
                strip, box.start, box.end, box.busy, box.look);
}
