#include "cli/page_options.h"

static bool take_base(void *page, const char *value, struct hd_error *error)
{
    (void)error;
    ((struct hd_page_reading *)page)->base_input = value;
    return true;
}

const struct hd_option hd_page_options[] = {
    {"base", 0, "INPUT", "an earlier run, to compare with", take_base},
    HD_SOURCE_PATH_OPTION,
    {0},
};

void hd_close_page_inputs(void *state)
{
    struct hd_page_reading *page = state;
    hd_close_inputs(&page->reading);
    hd_close_inputs(&page->base);
}

void hd_page_reading_deinit(void *state)
{
    struct hd_page_reading *page = state;
    hd_close_inputs(&page->base);
    hd_reading_deinit(&page->reading);
}

int hd_check_page_options(const struct hd_command *command, const struct hd_page_reading *page)
{
    const struct hd_reading *reading = &page->reading;
    if (hd_query_has_context_filters(&reading->query) || reading->query.split_count ||
        hd_uses_profile_options(reading))
        return hd_wrong_call(command, "the viewer is narrowed by --rank, --thread, --start, --end "
                                      "and --snapshot; its page has the other filters");
    return HD_EXIT_OK;
}

int hd_open_page_inputs(struct hd_page_reading *page, char **inputs)
{
    if (!page->base_input)
        return hd_open_inputs(&page->reading, inputs, false);
    page->base = page->reading;
    page->base.snapshot = 0;
    page->base.skips_graph = true;
    page->reading.query.base = &page->base.run;
    int status = hd_open_inputs(&page->base, (char *[]){(char *)page->base_input, NULL}, false);
    if (!status && !page->base.run.sources.count)
        return hd_end_reading(&page->base);
    if (!status && !(status = hd_open_inputs(&page->reading, inputs, false)))
        hd_run_copy_problems(&page->reading.run, &page->base.run);
    return status;
}
