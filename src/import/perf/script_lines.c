#include "import/perf/script_lines.h"

/** Takes it off the end. */
static struct hd_bytes take_last_word(struct hd_bytes *text)
{
    *text = hd_trimmed(*text);
    size_t start = text->size;
    while (start && !hd_is_space(text->data[start - 1]))
        start--;
    const struct hd_bytes word = hd_after(*text, start);
    text->size = start;
    return word;
}

static bool is_integer(struct hd_bytes word, int64_t *number)
{
    return !hd_holds(word, ".") && !hd_holds(word, "e") && hd_take_decimal(&word, 0, number) &&
           !word.size;
}

static bool is_time(struct hd_bytes word, int64_t *time)
{
    return hd_holds(word, ".") && hd_take_decimal(&word, 9, time) && hd_is(word, ":") && *time >= 0;
}

/** What comes before the time, or before the event if there is none. */
static bool parse_thread(struct hd_bytes start, struct hd_script_heading *heading)
{
    struct hd_bytes name = start, ids = take_last_word(&name), tid, shorter = name;
    const struct hd_bytes before = take_last_word(&shorter);
    const bool is_mode = ids.size == 1 && strchr("KUHGg", *ids.data) &&
                         shorter.size && // The field misc.
                         (hd_ends(before, "]") || hd_is_digit(before.data[before.size - 1]));
    if (is_mode) {
        start = name;
        ids = take_last_word(&name);
    }

    if (hd_begins(ids, "[") && hd_ends(ids, "]")) {
        start = name;
        ids = take_last_word(&name);
    }
    const bool has_both = hd_cut_last(&ids, '/', &tid);
    const bool has_ids =
        is_integer(ids, &heading->pid) && is_integer(has_both ? tid : ids, &heading->tid);
    if (!has_ids || !has_both)
        heading->pid = -1;
    heading->name = hd_trimmed(has_ids ? name : start);
    return has_ids;
}

static bool is_event(struct hd_bytes word) { return word.size > 1 && hd_ends(word, ":"); }

bool hd_parse_script_heading(struct hd_bytes line, struct hd_script_heading *heading)
{
    enum { MOST_WORDS = 16 }; // A thread's name has 15 bytes.
    *heading = (struct hd_script_heading){
        hd_bytes_of(""), hd_bytes_of(""), hd_bytes_of(""), -1, -1, -1, -1};
    struct hd_bytes rest = line, word = line, event = hd_bytes_of("");
    int64_t number;
    for (int i = 0; i < MOST_WORDS && heading->time < 0 && (word = hd_take_word(&rest)).size; i++) {
        heading->time = is_time(word, &number) ? number : -1;
        event = i && !event.size && is_event(word) ? word : event;
    }
    if (heading->time >= 0) {
        parse_thread((struct hd_bytes){line.data, word.data - line.data}, heading);
        struct hd_bytes further = rest;
        event = hd_take_word(&further);
        // A number is the period unless it is an address, which a symbol follows.
        if (is_integer(event, &number) &&
            ((event = hd_take_word(&further)).size == 0 || is_event(event))) {
            heading->period = number;
            rest = further;
        }
    } else if (event.size) {
        struct hd_bytes start = {line.data, event.data - line.data}, shorter = start;
        if (is_integer(take_last_word(&shorter), &number) && parse_thread(shorter, heading))
            heading->period = number;
        else if (!parse_thread(start, heading))
            return false;
    } else {
        return false;
    }
    if (is_event(event)) {
        heading->event = (struct hd_bytes){event.data, event.size - 1};
        rest = hd_after(line, event.data + event.size - line.data);
    }
    heading->rest = hd_trimmed(rest);
    return true;
}

/** A C++ name ends in brackets too, but has no space before them. A module may have some within. */
static struct hd_bytes take_module(struct hd_bytes *text)
{
    int depth = 0;
    for (size_t at = hd_ends(*text, ")") ? text->size : 0; at-- > 0;) {
        depth += (text->data[at] == ')') - (text->data[at] == '(');
        if (depth)
            continue;
        if (at && text->data[at - 1] != ' ')
            break;
        const struct hd_bytes module = {text->data + at + 1, text->size - at - 2};
        *text = hd_trimmed((struct hd_bytes){text->data, at});
        return module;
    }
    return hd_bytes_of("");
}

/** Returns it, or UINT64_MAX if there is none. */
static uint64_t cut_offset(struct hd_bytes *name)
{
    struct hd_bytes bare = *name, text;
    uint64_t offset;
    if (!hd_cut_last(&bare, '+', &text) || !hd_begins(text, "0x") ||
        !hd_is_number(text, 16, &offset))
        return UINT64_MAX;
    *name = bare;
    return offset;
}

bool hd_parse_script_frame(struct hd_bytes line, struct hd_script_frame *frame)
{
    if (!hd_is_number(hd_take_word(&line), 16, &frame->address))
        return false;
    frame->symbol = hd_trimmed(line);
    frame->module = take_module(&frame->symbol);
    frame->offset = cut_offset(&frame->symbol);
    cut_offset(&frame->module);
    frame->is_inlined = hd_is(frame->module, "inlined");
    if (frame->is_inlined || hd_is(frame->module, "[unknown]"))
        frame->module.size = 0;
    if (hd_is(frame->symbol, "[unknown]"))
        frame->symbol.size = 0;
    return true;
}
