// output.h: messages and progress on stderr, and the end of stdout.
#pragma once
#include "base/error.h"

/** One message, after "heddle: ". Whatever it quotes stays text. */
void hd_say(const char *format, ...) HD_PRINTF(1, 2);
/** Says the cause, and returns the exit status that its kind has. */
int hd_say_error(const struct hd_error *error);

/** Shows progress on a terminal, once the work has taken long enough for anyone to wonder. */
void hd_show_progress(const char *activity, double fraction);
void hd_clear_progress(void);

/** Flushes stdout. Returns the exit status: a failure if the output did not arrive. */
int hd_finish_output(void);
/** On any rank but 0 of a job that reads a run: it prints nothing from now on. */
void hd_leave_words_to_leader(void);
bool hd_is_silent(void);
