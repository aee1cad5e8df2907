// The small parsers of text.
#include "analyze/query.h"
#include "base/units.h"
#include "caliper/reports.h"
#include "collect/collector.h"
#include "fuzzing.h"
#include "render/terminal.h"
#include "symbols/demangle.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    HD_AUTO_FREE char *text = hd_copy_text((const char *)data, size);
    HD_AUTO(hd_query_deinit) struct hd_query query = HD_EMPTY_QUERY;
    int64_t value;
    hd_parse_time(text, &value);
    hd_parse_size(text, &value);
    hd_text_width(text);
    hd_query_add_ranks(&query, text, &(struct hd_error){0});
    hd_query_add_split(&query, text, &(struct hd_error){0});
    hd_parse_mapping(text, &(struct hd_mapping_report){0});
    HD_AUTO_CONFIGS struct hd_configs configs = {0};
    HD_AUTO_FREE char *config = hd_format("%s%s", size % 2 ? "spot(output" : "", text);
    hd_parse_configs(&configs, config, text, &(struct hd_error){0});
    if (!strstr(text, "regex"))
        hd_cali_matches(text, "main");
    // What follows in these two cases is libc's or libiberty's to parse, and can take them long.
    if (size < 40 && !strpbrk(text, "{+*"))
        hd_pattern_init(&query.focus, text, &(struct hd_error){0});
    if (!hd_is_mangled(text) || text[1] == '_')
        free(hd_display_name(text));
    return 0;
}
