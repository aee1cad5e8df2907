// shell.h: commands that people can paste.
#pragma once
#include "base/buffer.h"

/** Appends a word, after a space unless it is the first, quoted if a shell would need that. */
void hd_append_shell_word(struct hd_buffer *command, const char *word);
