// The same pages in the macros of man(7).
#include "cli/help.h"

#include <ctype.h>

/** So that an example can be copied: roff would make hyphens, quotes and accents of these. */
static void put_escaped(const char *text, size_t size)
{
    static const char *const escapes[128] = {
        ['-'] = "\\-",   ['\\'] = "\\e",  ['\''] = "\\(aq", ['`'] = "\\(ga",
        ['^'] = "\\(ha", ['~'] = "\\(ti", ['"'] = "\\(dq"};
    if (*text == '.')
        fputs("\\&", stdout);
    for (size_t i = 0; i < size; i++) {
        const unsigned char letter = text[i];
        if (letter < HD_COUNT(escapes) && escapes[letter])
            fputs(escapes[letter], stdout);
        else
            putchar(letter);
    }
}

static void put_line(const char *text)
{
    put_escaped(text, strlen(text));
    putchar('\n');
}

static void put_capitals(const char *text)
{
    for (; *text; text++)
        putchar(toupper((unsigned char)*text));
}

static void put_title(const char *title)
{
    fputs(".SH ", stdout);
    put_capitals(title);
    putchar('\n');
}

static void put_synopsis(const struct hd_command *command)
{
    static const char between[] = "  or  ";
    for (const char *form = command->usage, *next; form; form = next) {
        next = strstr(form, between);
        printf("\\fBheddle %s\\fR%s", command->name, *form ? " " : "");
        put_escaped(form, next ? (size_t)(next - form) : strlen(form));
        puts(next ? "\n.br" : "");
        next = next ? next + strlen(between) : NULL;
    }
}

static void put_heading(const struct hd_command *command)
{
    const char *dash = command ? "\\-" : "", *name = command ? command->name : "";
    printf(".TH HEDDLE%s", dash);
    put_capitals(name);
    printf(" 1 \"\" \"heddle " HD_VERSION "\"\n.nh\n.ad l\n.SH NAME\nheddle%s%s \\- ", dash, name);
    put_line(command ? command->summary : HD_TAGLINE);
    put_title("Synopsis");
    if (command)
        put_synopsis(command);
    else
        puts("\\fBheddle\\fR COMMAND [options]\n.br\n\\fBheddle \\-\\-version\\fR");
    put_title("Description");
    put_line(command ? command->description
                     : "heddle records where the time of a program goes, across threads, fibers, "
                       "OpenMP tasks and MPI ranks, and reads the files of other profilers.");
}

static void put_entry(const char *term, const char *text)
{
    fputs(".TP\n\\fB", stdout);
    put_escaped(term, strlen(term));
    puts("\\fR");
    put_line(text);
}

static void put_lines(const char *lines)
{
    puts(".nf");
    for (size_t size; *lines; lines += size) {
        lines += strspn(lines, " ");
        size = strcspn(lines, "\n");
        size += lines[size] == '\n';
        put_escaped(lines, size);
    }
    puts(".fi");
}

static void put_ending(const struct hd_command *command)
{
    put_title("See also");
    if (command)
        puts(".BR heddle (1)");
    for (const struct hd_command *const *each = hd_commands; !command && *each; each++)
        printf(".BR heddle\\-%s (1)%s\n", (*each)->name, each[1] ? "," : "");
    puts(".PP\nThe whole manual is installed in share/doc/heddle.");
}

const struct hd_help_style hd_manual_style = {put_heading, put_title, put_entry,
                                              put_line,    put_lines, put_ending};
