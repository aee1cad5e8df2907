#include "analyze/path_parts.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/units.h"

struct hd_path_parts hd_divide_path(const struct hd_chains *chains)
{
    const struct hd_task_graph *graph = chains->graph;
    struct hd_path_parts parts = {0};
    HD_EACH(id, chains->path) {
        const struct hd_piece *piece = &graph->pieces.at[*id];
        const uint32_t kind = graph->sites.at[piece->site].kind;
        const enum hd_path_part part =
            kind == HD_FUNCTION_WAIT                                       ? HD_IN_DELAYS
            : graph->run->tracks.at[piece->track].kind == HD_TRACK_CHANNEL ? HD_IN_TRANSFERS
            : kind == HD_FUNCTION_REGION                                   ? HD_IN_CALLS
            : kind == HD_FUNCTION_TASK                                     ? HD_IN_TASKS
                                                                           : HD_IN_RUNTIME;
        parts.times[part] = hd_add(parts.times[part], piece->length);
    }
    return parts;
}

char *hd_path_parts_text(struct hd_path_parts parts, int64_t span)
{
    static const char *const names[HD_PATH_PART_COUNT] = {
        "the program's tasks", "the runtime's tasks", "mapper and other calls", "copies and fills",
        "delays"};
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    for (int named = 0; named < HD_PATH_PART_COUNT; named++) {
        int largest = 0;
        for (int part = 1; part < HD_PATH_PART_COUNT; part++)
            largest = parts.times[part] > parts.times[largest] ? part : largest;
        if (hd_percent(parts.times[largest], span) >= 0.5)
            hd_buffer_print(&text, "%s%.0f%% in %s", named ? ", " : "",
                            hd_percent(parts.times[largest], span), names[largest]);
        parts.times[largest] = -1;
    }
    return hd_format("%s", hd_buffer_text(&text));
}
