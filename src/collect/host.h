// host.h: our side of a program that starts its own recording; see wire/hosting.h.
#pragma once
#include "base/buffer.h"
#include "collect/messages.h"

/** Lets go of all that was inherited from the program, but its stdout, its stderr and the reply. */
void hd_leave_program(void);
/** The words of a running program's command, which lie in `text`. The caller frees the list. */
char **hd_command_of(int pid, struct hd_buffer *text);
/** Replies, and returns once the program has ended or waits at its exit. It waits until we end. */
void hd_host_program(int pid, const struct hd_message *ready, const char *folder);
