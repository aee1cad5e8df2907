// Adds up a selection by function, or by call.
#include "analyze/call_tree.h"
#include "base/clock.h"

static int compare_sums(const void *a, const void *b, void *state)
{
    const struct hd_call_tree *tree = state;
    const struct hd_call_sum *one = a, *other = b;
    const struct hd_group *groups = tree->selection.groups.all.at;
    if (one->group != other->group)
        return HD_COMPARE(groups[one->group].place, groups[other->group].place);
    if (!one->caller && !tree->selection.filter.query->sorts_by_total &&
        hd_size_of(one->self) != hd_size_of(other->self))
        return HD_COMPARE(hd_size_of(other->self), hd_size_of(one->self));
    if (hd_size_of(one->total) != hd_size_of(other->total))
        return HD_COMPARE(hd_size_of(other->total), hd_size_of(one->total));
    const int by_name =
        strcmp(hd_callable_name(tree, one->callable), hd_callable_name(tree, other->callable));
    return by_name
               ? by_name
               : strcmp(hd_callable_name(tree, one->caller), hd_callable_name(tree, other->caller));
}

struct open_frame {
    uint32_t sum,
        callable; // The sum is 0 for one that is passed over, and the callable then its caller's.
    int64_t within;
};

struct adder {
    bool by_call;
    const bool *is_chosen; // NULL for all.
    HD_DICT(struct hd_call_sum) sums;
    uint32_t *latest_sums;             // By callable. They spare most look-ups.
    HD_VECTOR(struct open_frame) open; // The first stands for none.
    size_t unkept;                     // For want of memory.
};

static void enter(void *state, uint32_t group, uint32_t callable, bool is_inlined, unsigned flags)
{
    struct adder *adder = state;
    const struct open_frame caller = adder->open.at[adder->open.count - 1];
    struct open_frame frame = {.callable = caller.callable};
    if (!adder->is_chosen || adder->is_chosen[callable]) {
        const uint32_t key[] = {group, adder->by_call ? caller.callable : 0, callable};
        uint32_t *latest = &adder->latest_sums[callable];
        if (memcmp(&adder->sums.at[*latest], key, sizeof key) != 0)
            *latest = hd_dict_put(&adder->sums.dict, key);
        struct hd_call_sum *sum = &adder->sums.at[*latest];
        sum->open++;
        sum->flags |= flags;
        sum->is_ever_called |= !is_inlined;
        sum->is_ever_direct |= caller.sum != 0;
        frame = (struct open_frame){*latest, callable, 0};
    }
    adder->unkept += !HD_PUSH(adder->open, frame);
}

static void take(void *state, struct hd_selected *row, bool is_hidden)
{
    struct adder *adder = state;
    struct open_frame *frame = &adder->open.at[adder->open.count - 1];
    struct hd_call_sum *sum = &adder->sums.at[frame->sum];
    frame->within = hd_add(frame->within, row->amount.value);
    sum->self = hd_add(sum->self, row->amount.value);
    sum->count = hd_add(sum->count, is_hidden ? 0 : row->amount.count);
}

static void leave(void *state)
{
    struct adder *adder = state;
    if (adder->unkept) {
        adder->unkept--;
        return;
    }
    struct open_frame *frame = &adder->open.at[--adder->open.count];
    struct hd_call_sum *sum = &adder->sums.at[frame->sum];
    frame[-1].within = hd_add(frame[-1].within, frame->within);
    if (!--sum->open)
        sum->total = hd_add(sum->total, frame->within);
}

static hd_call_sums add_up(const struct hd_call_tree *tree, bool by_call, const bool *is_chosen)
{
    struct adder adder = {by_call, is_chosen,
                          .latest_sums = hd_allocate(tree->callables.count, sizeof(uint32_t))};
    hd_call_sums result = {0};
    if (HD_DICT_INIT(adder.sums, open) && HD_PUSH(adder.open, (struct open_frame){0}))
        hd_walk_frames(tree, &(struct hd_frame_visitor){enter, take, leave}, &adder);
    for (size_t id = 1; id < adder.sums.count; id++)
        if (adder.sums.at[id].caller || !by_call)
            HD_PUSH(result, adder.sums.at[id]);
    if (result.count)
        qsort_r(result.at, result.count, sizeof *result.at, compare_sums, (void *)tree);
    hd_dict_deinit(&adder.sums.dict);
    free(adder.latest_sums);
    free(adder.open.at);
    return result;
}

hd_call_sums hd_sum_functions(const struct hd_call_tree *tree) { return add_up(tree, false, NULL); }
hd_call_sums hd_sum_calls(const struct hd_call_tree *tree) { return add_up(tree, true, NULL); }
hd_call_sums hd_sum_chosen_calls(const struct hd_call_tree *tree, const bool *is_chosen)
{
    return add_up(tree, true, is_chosen);
}
