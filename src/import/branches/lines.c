// The lines of `perf script --itrace=be`: "FLAGS from => to", and the decoder's errors.
#include "import/branches/branches.h"

#include "base/file.h"

static unsigned roles_of(struct hd_bytes name)
{
    static const struct {
        const char *part;
        unsigned roles;
    } parts[] = {{"swapcontext", HD_SWITCHES_STACKS},
                 {"setcontext", HD_SWITCHES_STACKS},
                 {"jump_fcontext", HD_SWITCHES_STACKS},
                 {"ontop_fcontext", HD_SWITCHES_STACKS},
                 {"longjmp", HD_JUMPS_OUT},
                 {"_Unwind_", HD_JUMPS_OUT},
                 {"setjmp", HD_SETS_LANDING},
                 {"__x86_indirect_", HD_IS_THUNK},
                 {"__x86_return_thunk", HD_IS_THUNK},
                 {"__llvm_retpoline", HD_IS_THUNK}};
    static const char *const outermost[] = {
        "_start",  "main",   "__libc_start_main", "__libc_start_call_main", "clone",
        "__clone", "clone3", "__clone3",          "start_thread",           "__start_context"};
    for (size_t i = 0; i < HD_COUNT(parts); i++)
        if (hd_holds(name, parts[i].part))
            return parts[i].roles;
    for (size_t i = 0; i < HD_COUNT(outermost); i++)
        if (hd_is(name, outermost[i]))
            return HD_IS_OUTERMOST;
    return name.size ? 0 : HD_IS_NAMELESS;
}

/** `is_part` is set if the name was that of a function's cold part. */
static uint32_t function_of(struct hd_branches *branches, const struct hd_script_frame *frame,
                            bool *is_part)
{
    struct hd_intake *intake = branches->intake;
    struct hd_bytes name = frame->symbol;
    const char *cold = memmem(name.data, name.size, ".cold", strlen(".cold"));
    name.size = cold && cold > name.data ? (size_t)(cold - name.data) : name.size;
    *is_part = cold;
    if (!frame->address)
        return 0;
    struct hd_traced_function key = {.name = hd_builder_string(intake->builder, name)};
    key.module = hd_intake_module(intake, frame->module, hd_bytes_of(""));
    const uint32_t id = hd_dict_put(&branches->functions.dict, &key);
    struct hd_traced_function *function = &branches->functions.at[id];
    if (id && !function->location) {
        const struct hd_frame named = {
            hd_intake_function(intake, name, hd_bytes_of(""), hd_bytes_of(""), key.module), 0};
        function->location = hd_intake_location(intake, key.module, 0, &named, 1);
        function->roles = roles_of(name);
    }
    return id;
}

/** Takes the words before the first address. False if they name no kind of branch. */
static bool take_kind(struct hd_bytes *text, enum hd_branch_kind *kind, bool *starts, bool *ends)
{
    static const struct {
        const char *word;
        enum hd_branch_kind kind;
    } kinds[] = {
        {"call", HD_BRANCH_CALL},   {"return", HD_BRANCH_RETURN}, {"jmp", HD_BRANCH_JUMP},
        {"jcc", HD_BRANCH_JUMP},    {"abrt", HD_BRANCH_JUMP},     {"syscall", HD_BRANCH_AWAY},
        {"int", HD_BRANCH_AWAY},    {"async", HD_BRANCH_AWAY},    {"vmentry", HD_BRANCH_AWAY},
        {"sysret", HD_BRANCH_BACK}, {"iret", HD_BRANCH_BACK},     {"vmexit", HD_BRANCH_BACK}};
    bool is_known = false;
    for (struct hd_bytes rest = *text, word;
         (word = hd_take_word(&rest)).size && !hd_is_number(word, 16, &(uint64_t){0});
         *text = rest) {
        *starts |= hd_is(word, "strt");
        *ends |= hd_is(word, "end");
        for (size_t i = 0; i < HD_COUNT(kinds); i++) {
            if (hd_is(word, kinds[i].word)) {
                *kind = kinds[i].kind;
                is_known = true;
            }
        }
    }
    return is_known || *starts || *ends;
}

static bool begin_tables(struct hd_branches *branches)
{
    return branches->sites.at ||
           (HD_DICT_INIT(branches->functions, location) && HD_DICT_INIT(branches->threads, pid) &&
            HD_SET_INIT(branches->sites));
}

/** A thread's times never run backwards, so that sorting keeps its order. */
static void push(struct hd_branches *branches, const struct hd_script_heading *heading,
                 int64_t time, struct hd_branch branch)
{
    branch.thread = hd_dict_put(&branches->threads.dict, &(int64_t){HD_MAX(heading->tid, 0)});
    struct hd_traced_thread *thread = &branches->threads.at[branch.thread];
    thread->pid = thread->pid ? thread->pid : HD_MAX(heading->pid, 0);
    if (branch.kind != HD_BRANCH_GAP && thread->latest && time < (int64_t)thread->latest)
        hd_flaw(
            branches->intake, "bad_time", HD_NOTE, (int64_t)branches->intake->line_offset,
            "a branch is earlier than its thread's last, and is taken to be at that one's time");
    branch.time = thread->latest =
        HD_MAX(thread->latest, (uint64_t)HD_MIN(HD_MAX(time, 0), HD_LATEST_TIME));
    branches->intake->end = HD_MAX(branches->intake->end, (int64_t)branch.time);
    if (branch.kind == HD_BRANCH_CALL)
        hd_dict_put(&branches->sites.dict, &(struct hd_call_site){branch.from, thread->pid});
    // A jump within a function matters only if it is the first to show where the thread is.
    if (branch.kind != HD_BRANCH_JUMP || branch.source != branch.target || !thread->is_located)
        HD_PUSH(branches->all, branch);
    thread->is_located = branch.kind != HD_BRANCH_GAP && branch.kind != HD_BRANCH_AWAY;
}

bool hd_add_branch(struct hd_branches *branches, const struct hd_script_heading *heading,
                   int64_t time)
{
    struct hd_bytes text = heading->rest;
    enum hd_branch_kind kind = HD_BRANCH_AWAY;
    bool starts = false, ends = false, is_part;
    struct hd_script_frame from, to;
    const char *arrow =
        take_kind(&text, &kind, &starts, &ends) ? memmem(text.data, text.size, " => ", 4) : NULL;
    if (!arrow || !hd_parse_script_frame((struct hd_bytes){text.data, arrow - text.data}, &from) ||
        !hd_parse_script_frame(hd_after(text, arrow + 4 - text.data), &to) ||
        !begin_tables(branches))
        return false;
    struct hd_branch branch = {
        .from = from.address, .to = to.address, .kind = starts ? HD_BRANCH_BACK : kind};
    branch.source = function_of(branches, &from, &is_part);
    branch.target = function_of(branches, &to, &is_part);
    branch.is_to_start = to.symbol.size && !to.offset && !is_part;
    // Under a filter of addresses, the trace ends at a call or a return. It has no target then.
    const bool is_transfer =
        kind == HD_BRANCH_CALL || kind == HD_BRANCH_RETURN || kind == HD_BRANCH_JUMP;
    if (!ends || starts || (kind == HD_BRANCH_RETURN && to.address))
        push(branches, heading, time, branch);
    if (ends)
        push(branches, heading, time,
             (struct hd_branch){.from = from.address,
                                .source = is_transfer ? 0 : branch.source,
                                .kind = HD_BRANCH_AWAY});
    branches->intake->records++;
    return true;
}

bool hd_parse_trace_error(struct hd_bytes line, struct hd_script_heading *heading)
{
    line = hd_trimmed(line);
    if (!hd_take(&line, "instruction trace error"))
        return false;
    *heading = (struct hd_script_heading){
        hd_bytes_of(""), hd_bytes_of(""), hd_bytes_of(""), -1, -1, -1, -1};
    for (struct hd_bytes word; (word = hd_take_word(&line)).size && !hd_ends(word, ":");) {
        if (hd_is(word, "tid"))
            hd_take_decimal(&line, 0, &heading->tid);
    }
    heading->rest = hd_trimmed(line);
    return true;
}

void hd_add_gap(struct hd_branches *branches, const struct hd_script_heading *heading)
{
    hd_flaw(branches->intake, "decode_error", HD_ERROR, (int64_t)branches->intake->line_offset,
            "the trace has a gap, shown as " HD_UNKNOWN_NAME
            ", and the calls within it are missing: %.*s",
            (int)HD_MIN(heading->rest.size, 100), heading->rest.data);
    if (!begin_tables(branches))
        return;
    // It begins at the last branch that is known. Without a thread, any may have lost some.
    for (size_t id = 1, count = branches->threads.count; id < count; id++) {
        struct hd_script_heading owner = {.pid = branches->threads.at[id].pid,
                                          .tid = branches->threads.at[id].tid};
        if (heading->tid < 0 || heading->tid == owner.tid)
            push(branches, &owner, 0, (struct hd_branch){.kind = HD_BRANCH_GAP});
    }
}

void hd_branches_deinit(struct hd_branches *branches)
{
    free(branches->all.at);
    hd_dict_deinit(&branches->functions.dict);
    hd_dict_deinit(&branches->threads.dict);
    hd_dict_deinit(&branches->sites.dict);
}
