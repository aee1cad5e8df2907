// A process's requests, by their handles.
//
// A handle is no identity. MPI gives all sends that are complete at once the same, and may give one
// to another thread before the wait that freed it has returned. So each has a list, newest first.
#include "collect/mpi/mpi.h"

static struct hd_near_request *near_place(struct hd_mpi_process *process, uint64_t handle)
{
    return &process->near_requests[handle * UINT64_C(0x9e3779b97f4a7c15) /
                                   (UINT64_MAX / HD_NEAR_REQUESTS + 1)];
}

static struct hd_request *newest_of(struct hd_mpi_process *process, uint64_t handle)
{
    const struct hd_near_request *near = near_place(process, handle);
    return HD_LIKELY(near->newest && near->handle == handle) ? near->newest
           : process->requests.count ? hd_map_get(&process->requests, handle)
                                     : NULL;
}

static bool set_newest(struct hd_mpi_process *process, uint64_t handle, struct hd_request *request)
{
    struct hd_near_request *near = near_place(process, handle);
    if (near->newest ? near->handle == handle
                     : !process->requests.count || !hd_map_get(&process->requests, handle))
        *near = (struct hd_near_request){handle, request};
    else if (request)
        return hd_map_set(&process->requests, handle, request);
    else
        hd_map_remove(&process->requests, handle);
    return true;
}

struct hd_request *hd_add_request(struct hd_mpi_process *process, uint64_t handle, int64_t time)
{
    struct hd_request *request = process->spare_requests;
    if (request)
        process->spare_requests = request->older;
    else if (!(request = hd_allocate(1, sizeof *request)))
        return NULL;
    request->older = newest_of(process, handle);
    request->made = time;
    request->is_persistent = request->is_being_cancelled = request->has_sibling = false;
    request->transfer.communicator = NULL;
    if (set_newest(process, handle, request))
        return request;
    free(request);
    return NULL;
}

struct hd_request *hd_find_request(struct hd_mpi_process *process, uint64_t handle, int64_t time)
{
    struct hd_request *request = newest_of(process, handle);
    while (request && request->made > time)
        request = request->older;
    return request;
}

void hd_remove_request(struct hd_mpi_process *process, uint64_t handle, struct hd_request *request)
{
    struct hd_request *newer = newest_of(process, handle);
    if (!newer)
        return;
    if (newer == request) {
        set_newest(process, handle, request->older);
    } else {
        while (newer->older != request)
            newer = newer->older;
        newer->older = request->older;
    }
    hd_release_communicator(request->transfer.communicator);
    request->older = process->spare_requests;
    process->spare_requests = request;
}

void hd_each_request(struct hd_mpi_process *process, bool (*visit)(void *, struct hd_request *),
                     void *state)
{
    for (uint32_t i = 0; i < HD_NEAR_REQUESTS + process->requests.size; i++) {
        struct hd_request *request = i < HD_NEAR_REQUESTS
                                         ? process->near_requests[i].newest
                                         : hd_map_at(&process->requests, i - HD_NEAR_REQUESTS);
        for (struct hd_request *older; request; request = older) {
            older = request->older;
            if (!visit(state, request))
                return;
        }
    }
}

static bool free_request(void *state, struct hd_request *request)
{
    (void)state;
    hd_release_communicator(request->transfer.communicator);
    free(request);
    return true;
}

void hd_forget_requests(struct hd_mpi_process *process)
{
    hd_each_request(process, free_request, NULL);
    hd_map_deinit(&process->requests);
    memset(process->near_requests, 0, sizeof process->near_requests);
    for (struct hd_request *spare; (spare = process->spare_requests); free(spare))
        process->spare_requests = spare->older;
}
