#include "base/shell.h"

void hd_append_shell_word(struct hd_buffer *command, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=./:,@%";
    if (command->count)
        hd_buffer_print(command, " ");
    if (*word && !word[strspn(word, plain)]) {
        hd_buffer_print(command, "%s", word);
        return;
    }
    hd_buffer_print(command, "'");
    for (; *word; word++)
        hd_buffer_append(command, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    hd_buffer_print(command, "'");
}
