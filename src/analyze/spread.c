// How evenly each node of a call tree falls on the ranks.
#include "analyze/call_tree.h"
#include "base/clock.h"
#include "base/cursor.h"

/** One rank's part of a node. */
struct share {
    int64_t total;
    uint32_t open_children; // Those of the rank's that have not been added to it.
    bool is_used;
};

struct spreader {
    const struct hd_call_tree *tree;
    struct hd_spread *spreads;
    struct share *shares;
    hd_id_vector used;
};

static void add_own_amounts(struct spreader *spreader, const struct hd_buffer *amounts)
{
    const struct hd_call_tree *tree = spreader->tree;
    struct hd_error ignored = {0};
    for (struct hd_cursor cursor = hd_cursor_over(hd_buffer_bytes(amounts), &ignored);
         hd_cursor_more(&cursor);) {
        uint32_t node = tree->selection.rows.at[hd_cursor_varint(&cursor, "a row")].node;
        spreader->shares[node].total =
            hd_add(spreader->shares[node].total, hd_cursor_signed(&cursor, "a value"));
        while (node && !spreader->shares[node].is_used && HD_PUSH(spreader->used, node)) {
            spreader->shares[node].is_used = true;
            spreader->shares[node = tree->nodes.at[node].parent].open_children++;
        }
    }
}

static void take_total(struct hd_spread *spread, int64_t total, int64_t rank)
{
    if (!spread->ranks || total > spread->most) {
        spread->most = total;
        spread->most_rank = rank;
    }
    spread->least = spread->ranks++ ? HD_MIN(spread->least, total) : total;
    spread->sum = hd_add(spread->sum, total);
}

/** From the leaves up, touching only the nodes that the rank has. */
static void add_rank(struct spreader *spreader, int64_t rank)
{
    struct share *shares = spreader->shares;
    HD_EACH(used, spreader->used) {
        for (uint32_t node = *used; node && shares[node].is_used && !shares[node].open_children;) {
            const uint32_t parent = spreader->tree->nodes.at[node].parent;
            take_total(&spreader->spreads[node], shares[node].total, rank);
            shares[parent].total = hd_add(shares[parent].total, shares[node].total);
            shares[parent].open_children--;
            shares[node] = (struct share){0};
            node = parent;
        }
    }
    spreader->used.count = 0;
}

struct hd_spread *hd_spread_over_ranks(const struct hd_call_tree *tree)
{
    const struct hd_selection *selection = &tree->selection;
    if (!selection->by_rank)
        return NULL;
    HD_AUTO_FREE struct share *shares = hd_allocate(tree->nodes.count, sizeof *shares);
    struct spreader spreader = {
        tree, hd_allocate(tree->nodes.count, sizeof *spreader.spreads), shares, {0}};
    const size_t ranks = selection->ranks.numbers.count;
    for (size_t i = 0; i < ranks && !hd_memory_failed(); i++) {
        add_own_amounts(&spreader, &selection->by_rank[i]);
        add_rank(&spreader, selection->ranks.numbers.at[i]);
    }
    for (size_t node = 0; spreader.spreads && node < tree->nodes.count; node++)
        if (spreader.spreads[node].ranks < ranks)
            spreader.spreads[node].least = HD_MIN(spreader.spreads[node].least, 0);
    free(spreader.used.at);
    return spreader.spreads;
}
