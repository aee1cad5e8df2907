// own_frames.h: what the unwinder needs in order to work on the process that it runs in.
#pragma once
#include "probe/stack_copy.h"
#include "unwind/rule.h"

#include <link.h>

/** What is read of a frame whose rule is not simple. */
enum { HD_ALIGNED_FRAME = 64 << 10 };

/** Tables may be wrong, and we must not fault. */
static inline struct hd_memory hd_readable_part(uint64_t start, uint64_t size)
{
    enum { PAGE = 4096 };
    uint64_t end = start & -(uint64_t)PAGE;
    while (end < start + size && hd_is_readable(end))
        end += PAGE;
    return (struct hd_memory){(const uint8_t *)start, start, end > start ? end - start : 0};
}

/** The end of the current frame, where its saved registers lie. */
static inline struct hd_memory hd_saved_registers(const struct hd_rule *rule,
                                                  const struct hd_registers *registers)
{
    enum { NEAR = 512 };
    const uint64_t low = registers->value[HD_STACK_POINTER],
                   end = registers->value[rule->base_register] + rule->base_offset,
                   size = HD_CALL_PUSHES && end - low > NEAR ? NEAR : end - low;
    return hd_readable_part(end - size, size);
}

/** Of a loaded object. Its section is empty if it has none. */
static inline struct hd_frame_table hd_loaded_frame_table(uintptr_t base,
                                                          const ElfW(Phdr) * segments, size_t count)
{
    struct hd_frame_table table = {0};
    uint64_t start = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t place = base + segments[i].p_vaddr;
        if (segments[i].p_type == PT_GNU_EH_FRAME)
            table.header = (struct hd_memory){(const uint8_t *)place, place, segments[i].p_memsz};
    }
    if (!table.header.size || !hd_frame_header_usable(table.header, &start))
        return table;
    for (size_t i = 0; i < count; i++) {
        const uint64_t offset = start - base - segments[i].p_vaddr;
        if (segments[i].p_type == PT_LOAD && offset < segments[i].p_memsz)
            table.section =
                (struct hd_memory){(const uint8_t *)start, start, segments[i].p_memsz - offset};
    }
    return table;
}
