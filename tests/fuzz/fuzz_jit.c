// Jitdumps and perf maps. The first byte chooses which, and a dump's header is supplied.
#include "../memory_file.h"
#include "fuzzing.h"
#include "stacks/jit_code.h"

static void look_up_all(struct hd_jit_code *jit)
{
    const struct memory_file run = memory_file_of(NULL, 0);
    struct hd_builder *builder = hd_builder_create(run.fd, (struct hd_file_header){0}, 0);
    uint64_t end = 0;
    HD_EACH(function, jit->functions) {
        if (function->start < end || hd_jit_function_at(jit, function->start) != function)
            abort();
        end = function->start + function->size;
        hd_jit_frame_at(jit, function, end - 1);
        hd_locate_jit_code(jit, builder, end - 1);
    }
    hd_builder_destroy(builder);
    close(run.fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint32_t dump_header[10] = {0x4a695444, 1, sizeof dump_header};
    if (!size)
        return 0;
    const bool is_dump = *data % 2;
    HD_AUTO_BUFFER struct hd_buffer content = {0};
    hd_buffer_append(&content, dump_header, is_dump ? sizeof dump_header : 0);
    hd_buffer_append(&content, data + 1, size - 1);
    struct hd_jit_code jit = {.moment.time = INT64_MAX, .is_current = true};
    (is_dump ? &jit.dump : &jit.map)->fd_plus_one =
        memory_file_of(content.at, content.count).fd + 1;
    (is_dump ? hd_read_jit_dump : hd_read_perf_map)(&jit);
    look_up_all(&jit);
    hd_jit_code_deinit(&jit);
    return 0;
}
