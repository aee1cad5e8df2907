// Finds the program's own code behind a callback, where the runtime's word is not enough.
#include "probe/cpu.h"
#include "probe/openmp/openmp.h"
#include "probe/stack_copy.h"

#include <link.h>

struct hd_code_range hd_runtime_code;

struct search {
    uintptr_t address;
    struct hd_code_range found;
    const char *path;
};

static int find_code(struct dl_phdr_info *object, size_t size, void *state)
{
    (void)size;
    struct search *search = state;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        const uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            search->address - start < segment->p_memsz) {
            search->found = (struct hd_code_range){start, segment->p_memsz};
            search->path = object->dlpi_name;
            return true;
        }
    }
    return false;
}

void hd_locate_runtime(const void *address)
{
    struct search search = {.address = (uintptr_t)address};
    // A runtime that is linked into the program, or into one of its libraries, has no range.
    const char *name = dl_iterate_phdr(find_code, &search) ? strrchr(search.path, '/') : NULL;
    if (name && (strstr(name, "libomp") || strstr(name, "libiomp") || strstr(name, "libgomp")))
        hd_runtime_code = search.found;
}

/** What compilers and LLVM's runtime agree on. It follows the runtime's own record of a task. */
struct task_head {
    uintptr_t shared_variables, routine;
    uint32_t part;
};

/** How far behind the tool's word it lies differs between versions, so it is looked for once. */
static size_t find_task_head(uintptr_t word)
{
    enum { CACHE_LINE = 64, FURTHEST = 512, LARGEST_TASK = 1 << 24 };
    HD_KEEP_ERRNO;
    for (uintptr_t at = (word | (CACHE_LINE - 1)) + 1; at - word < FURTHEST && hd_is_readable(at);
         at += CACHE_LINE) {
        const struct task_head *head = (const struct task_head *)at;
        if ((!head->shared_variables || head->shared_variables - at < LARGEST_TASK) &&
            !head->part && dl_iterate_phdr(find_code, &(struct search){.address = head->routine}))
            return at - word;
    }
    return SIZE_MAX;
}

uintptr_t hd_routine_of(const struct ompt_data *task)
{
    static size_t distance;
    if (!HD_LOAD(distance))
        HD_STORE(distance, hd_runtime_code.size ? find_task_head((uintptr_t)task) : SIZE_MAX);
    return HD_LOAD(distance) == SIZE_MAX
               ? 0
               : ((const struct task_head *)((const char *)task + HD_LOAD(distance)))->routine;
}

struct hd_caller hd_caller_of(const struct ompt_frame *frame)
{
    enum { MOST_RUNTIME_FRAMES = 4, FURTHEST = 4096 };
    const uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    // The runtime names the frame pointer of its entry point, or of a function that this called.
    // Only where calls push their return address does that tell the caller's stack pointer.
    const uintptr_t *record = HD_RETURN_IS_PUSHED && frame ? frame->enter_frame : NULL;
    for (int i = 0; record && i < MOST_RUNTIME_FRAMES && (uintptr_t)record - here < FURTHEST; i++) {
        if (!hd_is_runtime_code(record[1]))
            return (struct hd_caller){record[1], (uintptr_t)(record + 2), record[0]};
        record = (const uintptr_t *)record[0];
    }
    return (struct hd_caller){0};
}
