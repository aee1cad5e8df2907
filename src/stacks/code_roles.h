// code_roles.h: what tracing calls needs to know about an address of code.
#pragma once
#include "stacks/address_space.h"

/** An address in a process, and what is known there. Without a binary, the site is zeroed. */
struct hd_code {
    struct hd_binary *binary;
    bool is_mapped;
    struct hd_site site;
};

struct hd_code hd_code_at(const struct hd_address_space *space, uint64_t address);
/** The site of the function that the code lies in. Valid until the binary's next site. */
struct hd_site *hd_function_site(const struct hd_code *code);

/** Whether no call stands before a return address: something has put it there to start a fiber. */
bool hd_return_is_planted(const struct hd_code *before_return);
/** Whether a frame without a caller is a thread's first, and not a fiber's. */
bool hd_starts_thread(const struct hd_code *root);

/** Read when first asked for. */
const struct hd_function_list *hd_functions_of(struct hd_binary *binary);
/** The linker's name of the function at an address of the binary, or NULL. */
const char *hd_symbol_in(struct hd_binary *binary, uint64_t address);
/** Whether a binary calls __fentry__ but never __return__, as after -pg -mfentry alone. */
bool hd_lacks_exit_hooks(struct hd_binary *binary);
/** Whether the function that starts at an address calls a hook, going by its code. */
bool hd_has_entry_hook(struct hd_binary *binary, uint64_t start);
