// page_options.h: what `heddle view` and `heddle export --to html` share.
#pragma once
#include "cli/reading.h"

/** The first member of both commands' settings. */
struct hd_page_reading {
    struct hd_reading reading;
    const char *base_input;
    struct hd_reading base; // It borrows the other's query.
};

extern const struct hd_option hd_page_options[];

void hd_page_reading_deinit(void *page);
/** Refuses the filters that only the page itself can apply. Returns 0, or the exit status. */
int hd_check_page_options(const struct hd_command *command, const struct hd_page_reading *page);
/** As hd_open_inputs, and with the base if there is one. */
int hd_open_page_inputs(struct hd_page_reading *page, char **inputs);
/** They can then be opened again. */
void hd_close_page_inputs(void *page);
