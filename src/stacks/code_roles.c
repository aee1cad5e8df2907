#include "stacks/code_roles.h"

struct hd_code hd_code_at(const struct hd_address_space *space, uint64_t address)
{
    const struct hd_mapping *mapping = hd_space_find(space, address);
    if (!mapping || !mapping->binary)
        return (struct hd_code){.is_mapped = mapping != NULL};
    return (struct hd_code){mapping->binary, true,
                            *hd_site_at(mapping->binary, address - mapping->shift)};
}

struct hd_site *hd_function_site(const struct hd_code *code)
{
    const bool has_table = code->site.rule.kind != HD_RULE_NONE;
    return hd_site_at(code->binary, has_table ? code->site.function_start : code->site.address);
}

bool hd_return_is_planted(const struct hd_code *before_return)
{
    const struct hd_binary *binary = before_return->binary;
    uint64_t target;
    return binary && !binary->fault && !before_return->site.rule.is_signal_frame &&
           !hd_code_follows_call(&binary->code, before_return->site.address + 1, &target);
}

bool hd_starts_thread(const struct hd_code *root)
{
    enum { LONGEST_THREAD_START = 48 }; // From clone's system call to its call of the function.
    if (!root->binary || root->site.rule.kind != HD_RULE_ROOT)
        return false;
    const struct hd_code_file *code = &root->binary->code;
    bool follows_clone = false;
    for (uint64_t back = 0; back < LONGEST_THREAD_START; back++)
        follows_clone |= hd_code_follows_system_call(code, root->site.address - back);
    return follows_clone || root->site.function_start == code->entry_point;
}

const struct hd_function_list *hd_functions_of(struct hd_binary *binary)
{
    if (!binary->has_functions)
        hd_function_list_init(&binary->functions, binary->code.file.elf, binary->path);
    binary->has_functions = true;
    return &binary->functions;
}

const char *hd_symbol_in(struct hd_binary *binary, uint64_t address)
{
    return hd_symbol_at(&hd_functions_of(binary)->table, address, address);
}

bool hd_lacks_exit_hooks(struct hd_binary *binary)
{
    Elf *elf = binary->code.file.elf;
    if (!binary->knows_exit_hooks)
        binary->lacks_exit_hooks =
            hd_elf_imports(elf, HD_ENTRY_HOOK) && !hd_elf_imports(elf, HD_EXIT_HOOK);
    binary->knows_exit_hooks = true;
    return binary->lacks_exit_hooks;
}

bool hd_has_entry_hook(struct hd_binary *binary, uint64_t start)
{
    enum { LONGEST_PROLOGUE = 256 };
    struct hd_frame_entry entry;
    if (!hd_code_find_entry(&binary->code, start, &entry))
        return false;
    const char *symbol = hd_symbol_in(binary, start);
    if (symbol && hd_symbol_is_fragment(symbol))
        return false;
    const struct hd_memory code = hd_code_bytes(&binary->code, start);
    if (hd_begins_with_call(code.bytes, code.size))
        return !hd_lacks_exit_hooks(binary);
    for (uint64_t end = start + 1; end < entry.end && end < start + LONGEST_PROLOGUE; end++) {
        const struct hd_memory before = hd_code_bytes(&binary->code, end - HD_LONGEST_CALL);
        uint64_t target;
        if (before.size < HD_LONGEST_CALL || !hd_ends_in_call(before.bytes, end, &target) ||
            !target)
            continue;
        const char *name = hd_symbol_in(binary, target);
        name = name ? name : hd_plt_target(binary->code.file.elf, &binary->functions.table, target);
        if (name && strcmp(name, HD_PROFILE_HOOK) == 0)
            return true;
    }
    return false;
}
