// running.h: what /proc says of a process that runs, or of one of its threads.
#pragma once
#include "base/buffer.h"

/** A field of its status, which lies in `text`. Empty if there is none. */
struct hd_bytes hd_status_field(int pid, const char *name, struct hd_buffer *text);
/** The first number of a field, or -1. */
int64_t hd_status_number(int pid, const char *name);
/** The effective one, or -1. */
int64_t hd_user_of(int pid);
/** Its state as `ps` has it, or 0 if there is no such thread. */
char hd_state_of(int tid);
/** A zombie has. */
bool hd_has_ended(int tid);
/** Whether any of its threads has not ended. */
bool hd_is_running(int pid);
/** Yama's limit on who may look into a process; 0 where there is none. */
int64_t hd_ptrace_scope(void);
/** The caller frees it. */
hd_id_vector hd_list_threads(int pid);
