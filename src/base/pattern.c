#include "base/pattern.h"

#include "base/file.h"

/** The members of the class that a letter stands for after a backslash, or NULL. */
static const char *class_members(char letter)
{
    switch (letter) {
    case 'd': return "0-9";
    case 'w': return "[:alnum:]_";
    case 's': return "[:space:]";
    default: return NULL;
    }
}

/** Translates from just after a "[". In POSIX a backslash is no escape there: order decides. */
static const char *translate_brackets(const char *text, struct hd_buffer *out)
{
    HD_AUTO_BUFFER struct hd_buffer members = {0};
    const bool negated = *text == '^';
    text += negated;
    bool has_close = *text == ']', has_dash = false, has_caret = false;
    for (text += has_close; *text && *text != ']'; text++) {
        const char *class_end = hd_starts_with(text, "[:") ? strstr(text, ":]") : NULL;
        if (class_end) {
            hd_buffer_append(&members, text, class_end + 2 - text);
            text = class_end + 1;
        } else if (*text != '\\' || !text[1]) {
            hd_buffer_append(&members, text, 1);
        } else if (class_members(*++text)) {
            hd_buffer_print(&members, "%s", class_members(*text));
        } else {
            has_close |= *text == ']';
            has_dash |= *text == '-';
            has_caret |= *text == '^';
            hd_buffer_append(&members, text, !strchr("]-^", *text));
        }
    }
    hd_buffer_print(out, "[%s%s%s%s%s%s", negated ? "^" : "", has_close ? "]" : "",
                    hd_buffer_text(&members), has_caret ? "[.^.]" : "", has_dash ? "-" : "",
                    *text ? "]" : "");
    return text + (*text != '\0');
}

static void translate(const char *text, struct hd_buffer *out)
{
    while (*text) {
        if (*text == '[') {
            text = translate_brackets(text + 1, out);
        } else if (hd_starts_with(text, "(?:")) {
            hd_buffer_print(out, "(");
            text += 3;
        } else if (*text == '\\' && text[1]) {
            if (text[1] == 'd' || text[1] == 'D')
                hd_buffer_print(out, "[%s0-9]", text[1] == 'D' ? "^" : "");
            else if (text[1] == 'A' || text[1] == 'z')
                hd_buffer_print(out, text[1] == 'A' ? "^" : "$");
            else if (text[1] == '<' || text[1] == '>') // GNU would take these for word edges.
                hd_buffer_append(out, text + 1, 1);
            else
                hd_buffer_append(out, text, 2);
            text += 2;
        } else {
            hd_buffer_append(out, text++, 1);
        }
    }
}

bool hd_pattern_init(struct hd_pattern *pattern, const char *text, struct hd_error *error)
{
    for (const char *next = text; (next = strchr(next, '\\')) && next[1]; next += 2)
        if (strchr("QEpPxC", next[1])) // They would quietly match something else.
            return hd_fail(error, HD_WRONG_CALL, "'%.200s' has \\%c, which heddle's patterns lack",
                           text, next[1]);
    const bool any_case = hd_starts_with(text, "(?i)");
    HD_AUTO_BUFFER struct hd_buffer posix = {0};
    translate(text + (any_case ? 4 : 0), &posix);
    const int status = regcomp(&pattern->compiled, hd_buffer_text(&posix),
                               REG_EXTENDED | REG_NOSUB | (any_case ? REG_ICASE : 0));
    pattern->set = status == 0;
    pattern->is_exact = false;
    pattern->text = text;
    if (pattern->set)
        return true;
    char cause[100];
    regerror(status, &pattern->compiled, cause, sizeof cause);
    return hd_fail(error, HD_WRONG_CALL, "'%.200s' is not a regular expression: %s", text, cause);
}

void hd_pattern_deinit(struct hd_pattern *pattern)
{
    if (pattern->set && !pattern->is_exact)
        regfree(&pattern->compiled);
    pattern->set = false;
}

bool hd_pattern_matches(const struct hd_pattern *pattern, const char *text)
{
    return pattern->set &&
           (strcmp(pattern->text, text) == 0 ||
            (!pattern->is_exact && regexec(&pattern->compiled, text, 0, NULL, 0) == 0));
}

bool hd_pattern_is_tame(const char *text)
{
    enum { MOST_GROUPS = 32, MOST_REPEATS = 64 };
    int groups = 0, repeats = 0, doubling = 0;
    for (const char *next = text; *next; next++) {
        if (*next == '{' || (*next == '\\' && (!next[1] || strchr("123456789bB`'", *++next))))
            return false;
        const bool is_escaped = next > text && next[-1] == '\\';
        groups += !is_escaped && *next == '(';
        repeats += !is_escaped && strchr("*+?^$", *next);
        doubling += !is_escaped && strchr("*+?", *next) && next > text && strchr(")*+?", next[-1]);
    }
    return groups <= MOST_GROUPS && repeats <= MOST_REPEATS && doubling <= 8;
}

size_t hd_length_without_arguments(const char *name)
{
    static const char anonymous[] = "(anonymous namespace)";
    const char *open = strchr(name, '(');
    while (open && (hd_starts_with(open, anonymous) ||
                    (open[1] == ')' && open - name >= 8 && hd_starts_with(open - 8, "operator"))))
        open = strchr(open + 1, '(');
    return open ? (size_t)(open - name) : strlen(name);
}
