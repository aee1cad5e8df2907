// A process's communicators: their members, and their keys.
//
// All members of a communicator make it from the same parent, and make those with the same members
// in the same order. So each can work out the same key with no word to the others.
#include "base/hash.h"
#include "collect/mpi/mpi.h"

static uint64_t mix(uint64_t key, uint64_t more)
{
    return XXH3_64bits_withSeed(&more, sizeof more, key);
}

static uint64_t hash_of(const struct hd_member_list *list)
{
    return XXH3_64bits(list->runs.at, list->runs.count * sizeof *list->runs.at);
}

void hd_release_communicator(struct hd_communicator *communicator)
{
    if (!communicator || --communicator->users)
        return;
    free(communicator->peers.runs.at);
    free(communicator);
}

struct hd_communicator *hd_derive_communicator(const struct hd_communicator *parent, uint64_t salt)
{
    struct hd_communicator *made = hd_allocate(1, sizeof *made);
    if (!made)
        return NULL;
    *made = (struct hd_communicator){.key = mix(parent->key, salt),
                                     .users = 1,
                                     .size = parent->size,
                                     .own_rank = parent->own_rank,
                                     .joins_groups = parent->joins_groups,
                                     .peers = {.size = parent->peers.size}};
    HD_EACH(run, parent->peers.runs)
        HD_PUSH(made->peers.runs, *run);
    return made;
}

static void forget_handle(struct hd_mpi_thread *caller, uint64_t handle)
{
    struct hd_mpi_process *process = caller->process;
    hd_release_communicator(hd_communicator_of(process, handle));
    hd_map_remove(&process->communicators, handle);
    process->recent = NULL;
}

static void add(struct hd_mpi_thread *caller, uint64_t handle, const struct hd_communicator *model,
                uint64_t origin)
{
    struct hd_key_count *siblings =
        hd_dict_entry(&caller->process->siblings.dict, &(uint64_t){mix(model->key, origin)});
    struct hd_communicator *made = hd_derive_communicator(model, mix(origin, ++siblings->count));
    forget_handle(caller, handle);
    if (made && !hd_map_set(&caller->process->communicators, handle, made))
        hd_release_communicator(made);
}

static void add_described(struct hd_mpi_thread *caller, const struct hd_mpi_operation *operation)
{
    const struct hd_member_list *local = &caller->members[0], *remote = &caller->members[1];
    const struct hd_communicator *parent =
        operation->request ? hd_communicator_of(caller->process, operation->request) : NULL;
    const struct hd_communicator model = {.key = parent ? parent->key : caller->process->world_key,
                                          .size = local->size + remote->size,
                                          .own_rank = operation->peer,
                                          .joins_groups = remote->size > 0,
                                          .peers = remote->size ? *remote : *local};
    // A sum, since each side of two groups has them the other way round.
    add(caller, operation->communicator, &model, hash_of(local) + hash_of(remote) + operation->tag);
    for (size_t i = 0; i < HD_COUNT(caller->members); i++)
        caller->members[i].runs.count = caller->members[i].size = 0;
}

static void add_world(struct hd_mpi_thread *caller, const struct hd_mpi_operation *operation)
{
    const int32_t rank = operation->peer, ranks = operation->tag;
    if (rank < 0 || rank >= ranks || ranks > HD_MOST_RANKS || caller->process->member.ranks)
        return;
    struct hd_rank_run run = {0, 1, ranks};
    struct hd_communicator model = {.key = caller->process->world_key =
                                        hd_join_world(caller, rank, ranks),
                                    .size = ranks,
                                    .own_rank = rank,
                                    .peers = {{&run, 1, 1}, ranks}};
    add(caller, operation->communicator, &model, UINT64_MAX);
    run = (struct hd_rank_run){rank, 1, 1};
    model.size = model.peers.size = 1;
    model.own_rank = 0;
    add(caller, operation->request, &model, rank);
}

void hd_take_group_operation(struct hd_mpi_thread *caller, const struct hd_mpi_operation *operation)
{
    const struct hd_communicator *parent;
    struct hd_member_list *list = &caller->members[operation->kind == HD_OPERATION_REMOTE_MEMBERS];
    switch (operation->kind) {
    case HD_OPERATION_MEMBERS:
    case HD_OPERATION_REMOTE_MEMBERS:
        if (operation->bytes && operation->bytes + list->size <= HD_MOST_RANKS &&
            HD_PUSH(list->runs,
                    (struct hd_rank_run){operation->peer, operation->bytes > 1 ? operation->tag : 0,
                                         operation->bytes}))
            list->size += operation->bytes;
        break;
    case HD_OPERATION_NEW_GROUP: add_described(caller, operation); break;
    case HD_OPERATION_NEW_COPY:
        if ((parent = hd_communicator_of(caller->process, operation->request)))
            add(caller, operation->communicator, parent, 0);
        break;
    case HD_OPERATION_FREE_GROUP: forget_handle(caller, operation->communicator); break;
    case HD_OPERATION_WORLD: add_world(caller, operation); break;
    default: break;
    }
}

void hd_forget_communicators(struct hd_mpi_process *process)
{
    for (uint32_t i = 0; i < process->communicators.size; i++)
        hd_release_communicator(hd_map_at(&process->communicators, i));
    hd_map_deinit(&process->communicators);
    process->recent = NULL;
}
