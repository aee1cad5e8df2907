#include "stacks/jit_code.h"

#include "symbols/jit_names.h"

#include <sys/uio.h>
#include <unistd.h>

void hd_jit_code_deinit(struct hd_jit_code *jit)
{
    if (jit->dump.fd_plus_one)
        close(jit->dump.fd_plus_one - 1);
    if (jit->map.fd_plus_one)
        close(jit->map.fd_plus_one - 1);
    hd_interner_deinit(&jit->texts);
    hd_dict_deinit(&jit->locations.dict);
    hd_buffer_deinit(&jit->record);
    free(jit->functions.at);
    free(jit->lines.at);
    *jit = (struct hd_jit_code){0};
}

static size_t count_up_to(const struct hd_jit_code *jit, uint64_t address)
{
    return hd_count_at_most(jit->functions.at, jit->functions.count, sizeof *jit->functions.at,
                            address);
}

/** Whatever it overlaps is gone. */
void hd_add_jit_function(struct hd_jit_code *jit, struct hd_jit_function function)
{
    if (function.start + function.size <= function.start ||
        !HD_RESERVE(jit->functions, jit->functions.count + 1))
        return;
    struct hd_jit_function *all = jit->functions.at;
    size_t first = count_up_to(jit, function.start);
    first -= first && function.start - all[first - 1].start < all[first - 1].size;
    const size_t past = count_up_to(jit, function.start + function.size - 1);
    memmove(all + first + 1, all + past, (jit->functions.count - past) * sizeof *all);
    all[first] = function;
    jit->functions.count += 1 - (past - first);
}

const struct hd_jit_function *hd_jit_function_at(struct hd_jit_code *jit, uint64_t address)
{
    const bool is_stale = !jit->is_current;
    if (is_stale && jit->dump.fd_plus_one)
        hd_read_jit_dump(jit);
    if (is_stale && !jit->dump.offset)
        hd_read_perf_map(jit);
    jit->is_current = true;
    const size_t count = count_up_to(jit, address);
    const struct hd_jit_function *below = count ? &jit->functions.at[count - 1] : NULL;
    return below && address - below->start < below->size ? below : NULL;
}

enum hd_guess hd_jit_frame_at(const struct hd_jit_code *jit, const struct hd_jit_function *function,
                              uint64_t address)
{
    const uint64_t offset = address - function->start;
    if (offset < HD_FRAME_SET_UP)
        return offset ? HD_GUESS_ONE_WORD : HD_GUESS_NO_FRAME;
    // Only the code tells a return that is not at its end, and the copies in dumps are often zeros.
    uint32_t code = 0;
    const struct iovec local = {&code, sizeof code}, remote = {(void *)address, sizeof code};
    if (jit->moment.may_be_alive && process_vm_readv(jit->moment.pid, &local, 1, &remote, 1, 0) > 0)
        return hd_state_of_frame(code);
    return offset + 1 == function->size ? HD_GUESS_NO_FRAME : HD_GUESS_FRAME_POINTER;
}

uint32_t hd_locate_jit_code(struct hd_jit_code *jit, struct hd_builder *builder, uint64_t address)
{
    const struct hd_jit_function *code = hd_jit_function_at(jit, address);
    if (!code || (!jit->locations.at && !HD_DICT_INIT(jit->locations, location)))
        return hd_builder_synthetic(builder, HD_GENERATED_NAME);
    struct hd_jit_line line = {0};
    if (code->lines) {
        const struct hd_jit_line *lines = jit->lines.at + code->first_line;
        const size_t below = hd_count_at_most(lines, code->lines, sizeof line, address);
        line = lines[HD_MAX(below, 1) - 1];
    }
    struct hd_jit_location *known =
        hd_dict_entry(&jit->locations.dict, (uint32_t[]){code->name, line.file, line.line});
    if (known->location)
        return known->location;
    const struct hd_bytes symbol = hd_interned(&jit->texts, code->name);
    const struct hd_jit_name name = hd_parse_jit_name(symbol);
    struct hd_function function = {.name = hd_builder_string(builder, name.name)};
    function.file =
        hd_builder_string(builder, line.file ? hd_interned(&jit->texts, line.file) : name.file);
    // With no address, since the next run will have another.
    return known->location = hd_builder_add_framed_location(
               builder, 0, 0,
               &(struct hd_frame){hd_builder_function(builder, function),
                                  line.file ? line.line : name.line},
               1);
}
