// The call tree upside down: each function's own amount, shared out among its callers, and theirs.
#include "analyze/views.h"
#include "base/clock.h"
#include "base/units.h"

/** Without a bound there would be a row for every frame of every stack. */
enum { SMALLEST_SHARE = 20000 };

/** An own amount, on its way up the tree. */
struct climber {
    uint64_t callable; // Of the node that it has come to.
    uint32_t node;
    struct hd_amount amount;
};

/** Climbers that have come the same way. */
struct party {
    size_t first, end;
    struct hd_amount amount;
    uint32_t parent, depth;
};

struct inverter {
    const struct hd_call_tree *tree;
    struct hd_table *table;
    struct hd_group_cells group;
    HD_VECTOR(struct climber) climbers;
    HD_VECTOR(struct party) waiting; // The next is last.
    uint64_t least;
    bool has_left_out;
};

static int compare_smallest_first(const void *a, const void *b)
{
    const struct party *one = a, *other = b;
    return one->amount.value != other->amount.value
               ? HD_COMPARE(one->amount.value, other->amount.value)
               : HD_COMPARE(other->first, one->first);
}

static void split(struct inverter *inverter, struct party all)
{
    struct climber *climbers = inverter->climbers.at;
    const size_t earlier = inverter->waiting.count;
    if (all.first == all.end)
        return;
    qsort(climbers + all.first, all.end - all.first, sizeof *climbers, hd_compare_leading_u64);
    for (struct party party = all; party.first < all.end; party.first = party.end) {
        party.amount = (struct hd_amount){0};
        uint64_t size = 0;
        for (party.end = party.first;
             party.end < all.end && climbers[party.end].callable == climbers[party.first].callable;
             party.end++) {
            const struct hd_amount amount = climbers[party.end].amount;
            party.amount = (struct hd_amount){hd_add(party.amount.value, amount.value),
                                              hd_add(party.amount.count, amount.count)};
            size += hd_size_of(amount.value);
        }
        if (party.depth && size < inverter->least)
            inverter->has_left_out |= climbers[party.first].callable != 0;
        else if (climbers[party.first].callable)
            HD_PUSH(inverter->waiting, party);
    }
    if (inverter->waiting.count > earlier)
        qsort(inverter->waiting.at + earlier, inverter->waiting.count - earlier,
              sizeof *inverter->waiting.at, compare_smallest_first);
}

static void add_row(struct inverter *inverter, uint32_t group, struct party party)
{
    const struct hd_call_tree *tree = inverter->tree;
    struct hd_table *table = inverter->table;
    const uint32_t callable = inverter->climbers.at[party.first].callable,
                   id = hd_table_rows(table) + 1;
    hd_groups_begin_row(&tree->selection.groups, table, &inverter->group, group);
    HD_ADD_CELLS(table, hd_number_cell(id), hd_id_cell(party.parent),
                 hd_text_cell(hd_callable_name(tree, callable)), hd_number_cell(party.amount.value),
                 hd_count_cell(tree, party.amount.count),
                 hd_text_cell(hd_callable_module(tree, callable)),
                 hd_text_cell(hd_function_kind_name(tree->callables.at[callable].kind)),
                 hd_number_cell(party.depth));
    for (struct climber *climber = inverter->climbers.at + party.first;
         climber < inverter->climbers.at + party.end; climber++) {
        climber->node = tree->nodes.at[climber->node].parent;
        climber->callable = tree->nodes.at[climber->node].callable;
    }
    split(inverter, (struct party){party.first, party.end, {0}, id, party.depth + 1});
}

static void invert_group(struct inverter *inverter, uint32_t group)
{
    inverter->least =
        hd_size_of(inverter->tree->selection.groups.all.at[group].total) / SMALLEST_SHARE;
    split(inverter, (struct party){.end = inverter->climbers.count});
    while (inverter->waiting.count && !hd_memory_failed())
        add_row(inverter, group, inverter->waiting.at[--inverter->waiting.count]);
    inverter->climbers.count = 0;
}

bool hd_view_inverted(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                      struct hd_error *error)
{
    static const struct hd_column columns[] = {{"id", HD_COLUMN_ID, HD_DATA_ONLY},
                                               {"parent", HD_COLUMN_ID, HD_DATA_ONLY},
                                               {"name", HD_COLUMN_TEXT, 0},
                                               {"total", HD_COLUMN_AMOUNT, HD_SHARE | HD_WEIGHT},
                                               {"count", HD_COLUMN_COUNT, 0},
                                               {"module", HD_COLUMN_TEXT, HD_DATA_ONLY},
                                               {"kind", HD_COLUMN_TEXT, HD_DATA_ONLY},
                                               {"depth", HD_COLUMN_ID, HD_DATA_ONLY | HD_DEPTH}};
    HD_AUTO_CALL_TREE struct hd_call_tree tree;
    if (!hd_call_tree_init(&tree, run, query, HD_SELECT_PATHS, error))
        return false;
    hd_selection_describe(&tree.selection, table);
    hd_groups_add_columns(&tree.selection.groups, table, columns, HD_COUNT(columns));
    struct inverter inverter = {.tree = &tree, .table = table};
    for (size_t i = 0; i < tree.order.count; i++) {
        const struct hd_call_node *node = &tree.nodes.at[tree.order.at[i]];
        if (node->self || node->count)
            HD_PUSH(inverter.climbers,
                    (struct climber){node->callable, tree.order.at[i], {node->self, node->count}});
        if (i + 1 == tree.order.count || tree.nodes.at[tree.order.at[i + 1]].group != node->group)
            invert_group(&inverter, node->group);
    }
    if (inverter.has_left_out)
        HD_ADD_REMARK(table, "Callers with less than a %sth of the total are left out.",
                      hd_count_text(SMALLEST_SHARE).text);
    free(inverter.climbers.at);
    free(inverter.waiting.at);
    return hd_check_memory(error);
}
