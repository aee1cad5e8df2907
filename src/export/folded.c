// Folded stacks: "outer;inner amount". With --by, the group is the root of its stacks.
#include "analyze/call_tree.h"
#include "base/buffer.h"
#include "export/formats.h"

#include <inttypes.h>

/** The format has no quoting, so what would split a frame or a line is replaced. */
static void append_frame(struct hd_buffer *line, const char *name)
{
    if (line->count)
        hd_buffer_print(line, ";");
    const size_t start = line->count;
    hd_buffer_print(line, "%s", *name ? name : "[unnamed]");
    for (size_t i = start; i < line->count; i++)
        if (line->at[i] == ';')
            line->at[i] = ':';
        else if ((line->at[i] < ' ' && line->at[i] != '\t') || line->at[i] == 0x7f)
            line->at[i] = '?';
}

static void append_group(struct hd_buffer *line, const struct hd_groups *groups, uint32_t group)
{
    HD_AUTO_TABLE struct hd_table texts = {0};
    const char *titles[HD_MOST_SPLITS];
    for (size_t i = 0, count = hd_group_titles(groups, group, &texts, titles); i < count; i++)
        append_frame(line, titles[i]);
}

bool hd_export_folded(struct hd_run *run, const struct hd_query *query, FILE *out,
                      struct hd_error *error)
{
    HD_AUTO_CALL_TREE struct hd_call_tree tree;
    if (!hd_call_tree_init(&tree, run, query, HD_SELECT_SHORT_PATHS, error))
        return false;
    HD_AUTO_BUFFER struct hd_buffer line = {0};
    // Of the line, after the frame at each depth.
    HD_AUTO_FREE size_t *lengths = hd_allocate(tree.nodes.count, sizeof *lengths);
    if (!lengths)
        return hd_check_memory(error);
    HD_EACH(id, tree.order) {
        const struct hd_call_node *node = &tree.nodes.at[*id];
        line.count = node->depth ? lengths[node->depth - 1] : 0;
        if (!node->depth)
            append_group(&line, &tree.selection.groups, node->group);
        append_frame(&line, hd_callable_name(&tree, node->callable));
        lengths[node->depth] = line.count;
        if (node->self)
            fprintf(out, "%s %" PRId64 "\n", hd_buffer_text(&line), node->self);
    }
    return hd_check_memory(error);
}
