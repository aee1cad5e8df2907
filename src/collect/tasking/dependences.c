// Derives edges from depend clauses. The runtime's own reports would not do: it tells only of
// predecessors that have not finished, which with one thread are none.
//
// For each address a parent has the current group of its children, and the group before. Readers
// join readers, and members of a set join their like; any other access starts a new group. A task
// follows every member of the group before its own.
#include "collect/tasking/tasking.h"

typedef HD_VECTOR(uint64_t) task_list;

struct history {
    uint64_t address;
    task_list current, before;
    uint8_t access, access_before;
};

struct predecessor {
    uint64_t task, address;
    enum hd_dependence dependence;
};

struct hd_dependences {
    HD_DICT(struct history) histories;
    uint64_t wrote_all; // The last child with omp_all_memory.
    size_t accesses;
    HD_VECTOR(struct predecessor) found;
};

static void clear_histories(struct hd_dependences *table)
{
    for (size_t id = 1; id < table->histories.count; id++) {
        free(table->histories.at[id].current.at);
        free(table->histories.at[id].before.at);
    }
    hd_dict_clear(&table->histories.dict);
}

void hd_forget_dependences(struct hd_live_task *parent)
{
    struct hd_dependences *table = parent->rest ? HD_MOVE(parent->rest->dependences) : NULL;
    if (!table)
        return;
    clear_histories(table);
    hd_dict_deinit(&table->histories.dict);
    free(table->found.at);
    free(table);
}

size_t hd_remembered_accesses(const struct hd_live_task *parent)
{
    return parent->rest && parent->rest->dependences ? parent->rest->dependences->accesses : 0;
}

static struct hd_dependences *table_of(struct hd_live_task *parent)
{
    struct hd_task_rest *rest = hd_rest_of(parent);
    if (rest && !rest->dependences &&
        (rest->dependences = hd_allocate(1, sizeof *rest->dependences)) &&
        !HD_DICT_INIT(rest->dependences->histories, current))
        free(HD_MOVE(rest->dependences));
    return rest ? rest->dependences : NULL;
}

static void follow(struct hd_dependences *table, const task_list *group, enum hd_access theirs,
                   struct hd_clause clause)
{
    const enum hd_dependence dependence = clause.access == HD_ACCESS_READ ? HD_READ_AFTER_WRITE
                                          : theirs == HD_ACCESS_READ      ? HD_WRITE_AFTER_READ
                                                                          : HD_WRITE_AFTER_WRITE;
    HD_EACH(task, *group)
        HD_PUSH(table->found, (struct predecessor){*task, clause.address, dependence});
}

/** Most groups have one member, for which a vector's usual first block would be waste. */
static void add_member(task_list *group, uint64_t task)
{
    if (!group->at && (group->at = hd_allocate(2, sizeof *group->at)))
        group->capacity = 2;
    if (group->at)
        HD_PUSH(*group, task);
}

/** With a child of 0 it only looks. */
static void access_one(struct hd_dependences *table, struct hd_clause clause, uint64_t child)
{
    struct history *history = hd_dict_entry(&table->histories.dict, &clause.address);
    if (history == table->histories.at)
        return;
    if (!history->current.count && table->wrote_all) {
        add_member(&history->current, table->wrote_all);
        history->access = HD_ACCESS_WRITE;
    }
    const bool joins = clause.access == history->access && clause.access != HD_ACCESS_WRITE;
    follow(table, joins ? &history->before : &history->current,
           joins ? history->access_before : history->access, clause);
    if (!child)
        return;
    if (!joins) {
        const task_list emptied = {history->before.at, 0, history->before.capacity};
        *history = (struct history){clause.address, emptied, history->current, clause.access,
                                    history->access};
    }
    add_member(&history->current, child);
    table->accesses++;
}

static void access_all(struct hd_dependences *table, uint64_t child)
{
    const struct hd_clause clause = {0, HD_ACCESS_WRITE};
    for (size_t id = 1; id < table->histories.count; id++)
        follow(table, &table->histories.at[id].current, table->histories.at[id].access, clause);
    if (table->wrote_all && !table->found.count)
        follow(table, &(task_list){&table->wrote_all, 1, 1}, HD_ACCESS_WRITE, clause);
    if (!child)
        return;
    clear_histories(table);
    table->wrote_all = child;
}

/** A task that names an address twice, in different ways, writes it. */
static void access_each(struct hd_dependences *table, struct hd_runner *runner, uint64_t child)
{
    HD_EACH(clause, runner->clauses) {
        if (clause->access == HD_ACCESS_ALL) {
            access_all(table, child);
            return;
        }
    }
    HD_SORT(runner->clauses, hd_compare_leading_u64);
    for (size_t i = 0; i < runner->clauses.count;) {
        struct hd_clause clause = runner->clauses.at[i];
        for (; i < runner->clauses.count && runner->clauses.at[i].address == clause.address; i++)
            if (runner->clauses.at[i].access != clause.access || clause.access > HD_ACCESS_ALL)
                clause.access = HD_ACCESS_WRITE;
        if (clause.address) // The runtime passes over a null pointer.
            access_one(table, clause, child);
    }
}

/** Of several reasons for one edge, the flow of data is told. */
static int compare_predecessors(const void *a, const void *b)
{
    const struct predecessor *one = a, *other = b;
    return one->task != other->task               ? HD_COMPARE(one->task, other->task)
           : one->dependence != other->dependence ? HD_COMPARE(one->dependence, other->dependence)
                                                  : HD_COMPARE(one->address, other->address);
}

void hd_apply_clauses(struct hd_runner *runner, int64_t time, uint64_t child)
{
    struct hd_dependences *table = runner->top ? table_of(runner->top) : NULL;
    if (!table)
        return;
    table->found.count = 0;
    access_each(table, runner, child);
    HD_SORT(table->found, compare_predecessors);
    HD_EACH(before, table->found) {
        if (before > table->found.at && before->task == before[-1].task)
            continue;
        struct hd_task_step step = {.kind = child ? HD_TASK_DEPEND : HD_TASK_JOIN_TASK,
                                    .time = time,
                                    .task = child ? child : runner->top->id,
                                    .other = before->task,
                                    .dependence = before->dependence};
        if (child && runner->scope->is_recorded)
            step.site = hd_variable_at(runner, before->address, &runner->clause_caller);
        hd_log_step(runner, step);
    }
}
