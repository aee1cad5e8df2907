// Tables and trees as text. Widths are in bytes, since scripts cut Caliper's lines by those.
#include "base/clock.h"
#include "caliper/reports.h"

#include <stdarg.h>

enum { NARROWEST = 4, DECIMALS = 6 };

void hd_sheet_add(struct hd_sheet *sheet, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    const int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0) {
        hd_memory_note_failure();
        return;
    }
    for (unsigned char *next = (unsigned char *)text; *next; next++) {
        if (*next < ' ' || *next == 0x7f)
            *next = '?';
        else if (*next == 0xc2 && next[1] >= 0x80 &&
                 next[1] < 0xa0) // The other control characters.
            next[0] = next[1] = '?';
    }
    HD_PUSH(sheet->cells, hd_intern(&sheet->texts, (struct hd_bytes){text, size}));
    free(text);
}

static bool is_within_character(const char *text) { return (*text & 0xc0) == 0x80; }

/** Keeps its indentation, and both ends of the rest. Returns the bytes written. */
static int put_fitted(struct hd_bytes text, int width, FILE *out)
{
    const int indent = (int)strspn(text.data, " ");
    if (text.size <= (size_t)width)
        return fprintf(out, "%s", text.data);
    if (indent + NARROWEST > width)
        return fprintf(out, "%*s..", HD_MIN(indent, width - 2), "");
    const int kept = (width - indent) / 2 - 1;
    const char *head_end = text.data + indent + kept, *tail = text.data + text.size - kept;
    while (head_end > text.data && is_within_character(head_end))
        head_end--;
    while (is_within_character(tail))
        tail++;
    return fprintf(out, "%.*s~~%s", (int)(head_end - text.data), text.data, tail);
}

static bool is_name_alone(const struct hd_sheet *sheet, size_t first)
{
    for (size_t i = first + 1; i < HD_MIN(first + sheet->columns, sheet->cells.count); i++)
        if (hd_interned(&sheet->texts, sheet->cells.at[i]).size)
            return false;
    return true;
}

void hd_sheet_write(struct hd_sheet *sheet, FILE *out)
{
    HD_AUTO_FREE int *widths = hd_allocate(sheet->columns, sizeof *widths);
    for (size_t i = 0; widths && i < sheet->cells.count; i++) {
        const bool is_text = sheet->text_columns >> i % sheet->columns & 1;
        const int size = (int)hd_interned(&sheet->texts, sheet->cells.at[i]).size,
                  fitted = is_text ? HD_MIN(size, sheet->widest) : size;
        int *width = &widths[i % sheet->columns];
        *width = HD_MAX(*width, HD_MAX(fitted, NARROWEST));
    }
    for (size_t i = 0; widths && i < sheet->cells.count; i++) {
        const size_t column = i % sheet->columns;
        const struct hd_bytes text = hd_interned(&sheet->texts, sheet->cells.at[i]);
        if (sheet->is_ragged && column + 1 == sheet->columns)
            fputs(text.data, out);
        else if (i < sheet->columns || sheet->text_columns >> column & 1)
            fprintf(out, "%*s ", widths[column] - put_fitted(text, widths[column], out), "");
        else
            fprintf(out, "%*s ", widths[column], text.data);
        if (column == 0 && is_name_alone(sheet, i))
            i += sheet->columns - 1;
        if ((i + 1) % sheet->columns == 0)
            fputc('\n', out);
    }
    hd_interner_deinit(&sheet->texts);
    free(sheet->cells.at);
    *sheet = (struct hd_sheet){0};
}

struct branch {
    uint32_t node, parent;
    int64_t key; // Among its siblings, the lowest comes first.
};

struct twig {
    size_t first_row, rows; // Its own.
    int64_t time;
    uint32_t first_child, next, depth;
    bool is_shown;
};

static int compare_last_first(const void *a, const void *b)
{
    const struct branch *first = a, *second = b;
    return HD_COMPARE(second->key, first->key) ?: HD_COMPARE(second->node, first->node);
}

static void link_twigs(const struct hd_cali_rows *rows, struct twig *twigs, bool is_by_time)
{
    const struct hd_cali_profile *profile = rows->profile;
    for (size_t id = rows->all.count; id-- > 1;) {
        struct twig *twig = &twigs[rows->all.at[id].place.node];
        *twig = (struct twig){id, twig->rows + 1,
                              hd_add(twig->time, rows->all.at[id].fields[HD_CALI_TIME].sum),
                              .is_shown = true};
    }
    HD_AUTO_VECTOR HD_VECTOR(struct branch) branches = {0};
    for (uint32_t node = profile->nodes.count; node-- > 1;) {
        struct twig *parent = &twigs[profile->nodes.at[node].parent];
        if (!twigs[node].is_shown)
            continue;
        parent->is_shown = true;
        parent->time = HD_MAX(parent->time, twigs[node].time);
        HD_PUSH(branches,
                (struct branch){node, profile->nodes.at[node].parent,
                                is_by_time ? -twigs[node].time : profile->nodes.at[node].first});
    }
    HD_SORT(branches, compare_last_first);
    HD_EACH(branch, branches) {
        twigs[branch->node].next = twigs[branch->parent].first_child;
        twigs[branch->parent].first_child = branch->node;
    }
}

/** `row` may be the empty one. */
static void add_line(struct hd_sheet *sheet, const struct hd_cali_rows *rows,
                     const struct hd_cali_row *row, uint32_t depth, const char *name)
{
    hd_sheet_add(sheet, "%*s%s", (int)HD_MIN(2 * (int64_t)depth, sheet->widest), "", name);
    HD_EACH(column, rows->columns)
        hd_sheet_add(sheet, "%s", hd_cali_figure(rows, row, column, DECIMALS).text);
    if (sheet->columns > rows->columns.count + 1)
        hd_sheet_add(sheet, "%s", hd_cali_text(rows->profile, row->place.function));
}

static void add_twig(struct hd_sheet *sheet, const struct hd_cali_rows *rows,
                     const struct twig *twig, const char *name)
{
    add_line(sheet, rows, &rows->all.at[twig->rows == 1 ? twig->first_row : 0], twig->depth, name);
    for (size_t i = 0; twig->rows > 1 && i < twig->rows; i++)
        add_line(sheet, rows, &rows->all.at[twig->first_row + i], twig->depth, " |-");
}

void hd_write_tree(const struct hd_cali_rows *rows, struct hd_tree_style style, FILE *out)
{
    const struct hd_cali_profile *profile = rows->profile;
    HD_AUTO_FREE struct twig *twigs = hd_allocate(profile->nodes.count, sizeof *twigs);
    if (!twigs || rows->all.count < 2)
        return;
    link_twigs(rows, twigs, style.is_by_time);
    const size_t columns = 1 + rows->columns.count;
    struct hd_sheet sheet = {columns + style.has_functions, 1 | UINT64_C(1) << columns,
                             .widest = style.widest};
    hd_sheet_add(&sheet, "%s", style.heading);
    HD_EACH(column, rows->columns)
        hd_sheet_add(&sheet, "%s", column->heading);
    if (style.has_functions)
        hd_sheet_add(&sheet, "Function");
    for (uint32_t node = twigs->first_child; node;) {
        const uint32_t parent = profile->nodes.at[node].parent;
        twigs[node].depth = parent ? twigs[parent].depth + 1 : 0;
        add_twig(&sheet, rows, &twigs[node], hd_cali_text(profile, profile->nodes.at[node].name));
        if (twigs[node].first_child) {
            node = twigs[node].first_child;
            continue;
        }
        while (node && !twigs[node].next)
            node = profile->nodes.at[node].parent;
        node = twigs[node].next;
    }
    if (twigs->rows)
        add_twig(&sheet, rows, twigs, "[outside]");
    hd_sheet_write(&sheet, out);
}
