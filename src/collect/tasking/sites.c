// From the addresses in events to the run's locations: of directives, and of variables.
#include "collect/calls.h"
#include "collect/tasking/tasking.h"

#define NAMES(name)                        \
    {                                      \
        name, name " within", name " near" \
    }

static const struct {
    const char *plain, *enclosed, *vague;
} names[HD_CONSTRUCT_COUNT] = {
    [HD_NO_CONSTRUCT] = NAMES(HD_UNKNOWN_NAME),
    [HD_CONSTRUCT_TASK] = NAMES("task"),
    [HD_CONSTRUCT_PARALLEL] = NAMES("parallel"),
    [HD_CONSTRUCT_SPLITTER] = NAMES("splitting a taskloop"),
    [HD_CONSTRUCT_LOOP] = NAMES("loop"),
    [HD_CONSTRUCT_SECTIONS] = NAMES("sections"),
    [HD_CONSTRUCT_SINGLE] = NAMES("single"),
    [HD_CONSTRUCT_WORKSHARE] = NAMES("workshare"),
    [HD_CONSTRUCT_BARRIER] = NAMES("barrier"),
    [HD_CONSTRUCT_TASKWAIT] = NAMES("taskwait"),
    [HD_CONSTRUCT_TASKGROUP] = NAMES("taskgroup"),
    [HD_CONSTRUCT_DEPEND] = NAMES("depend"),
    [HD_CONSTRUCT_DESCENDANTS] = NAMES("taskgroup"),
    [HD_CONSTRUCT_LOCK] = NAMES("lock"),
    [HD_CONSTRUCT_CRITICAL] = NAMES("critical"),
    [HD_CONSTRUCT_ORDERED] = NAMES("ordered"),
    [HD_CONSTRUCT_ATOMIC] = NAMES("atomic"),
};

const char *hd_construct_name(enum hd_construct construct) { return names[construct].plain; }

uint32_t hd_named_site(struct hd_runner *runner, enum hd_function_kind kind, const char *name)
{
    return hd_builder_named_location(runner->collector->builder, kind, hd_bytes_of(name));
}

static uint32_t locate(struct hd_runner *runner, uint64_t address, enum hd_construct construct)
{
    const enum hd_function_kind kind = construct == HD_CONSTRUCT_TASK ? HD_FUNCTION_TASK
                                       : construct >= HD_FIRST_WAIT   ? HD_FUNCTION_WAIT
                                                                      : HD_FUNCTION_CONSTRUCT;
    const bool is_vague =
        runner->scope->is_from_gcc && !(address & HD_AT_FUNCTION) && construct != HD_CONSTRUCT_LOCK;
    const char *name = address & HD_ENCLOSING ? names[construct].enclosed
                       : is_vague             ? names[construct].vague
                                              : names[construct].plain;
    address &= ~HD_ENCLOSING;
    struct hd_code code = {0};
    if (address && construct != HD_CONSTRUCT_SPLITTER)
        code = hd_code_in(runner->collector, runner->thread->process,
                          address & HD_AT_FUNCTION ? address & ~HD_AT_FUNCTION : address - 1);
    return code.binary ? hd_namer_locate_directive(runner->collector->namer, code.binary,
                                                   &code.site, name, kind)
                       : hd_named_site(runner, kind, hd_construct_name(construct));
}

struct hd_directive *hd_directive_for(struct hd_runner *runner, uint64_t address,
                                      enum hd_construct construct)
{
    struct hd_directive *cached = hd_directive_slot(runner->scope, address, construct);
    if (HD_UNLIKELY(cached->address != address || cached->construct != construct ||
                    !cached->site)) {
        const uint32_t site = locate(runner, address, construct);
        *cached = (struct hd_directive){.address = address, .construct = construct, .site = site};
    }
    return cached;
}

void hd_forget_directives(struct hd_process *process)
{
    if (process->task_scope)
        memset(process->task_scope->directives, 0, sizeof process->task_scope->directives);
}

static uint32_t local_variable(struct hd_runner *runner, uint64_t address,
                               const struct hd_caller *caller)
{
    if (!caller->return_address || address < caller->stack_pointer)
        return 0;
    const struct hd_code code =
        hd_code_at(&runner->thread->process->space, caller->return_address - 1);
    const uint64_t low = caller->stack_pointer,
                   high = code.binary ? hd_frame_by_table(&code, low, caller->frame_pointer) : 0;
    if (address >= high)
        return 0;
    // Where it is no frame pointer, the register may hold anything.
    const uint64_t frame_pointer = HD_MIN(caller->frame_pointer - low, high - low);
    return hd_namer_locate_variable(
        runner->collector->namer, code.binary,
        &(struct hd_variable_place){address - low, code.site.address, frame_pointer, high - low});
}

static bool holds_data(const struct hd_binary *binary, uint64_t address)
{
    GElf_Phdr segment;
    for (int i = 0; binary->code.file.elf && gelf_getphdr(binary->code.file.elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_memsz)
            return true;
    return false;
}

uint32_t hd_variable_at(struct hd_runner *runner, uint64_t address, const struct hd_caller *creator)
{
    // A file's data lies behind its code.
    const struct hd_address_space *space = &runner->thread->process->space;
    const size_t before = hd_count_at_most(space->mappings.at, space->mappings.count,
                                           sizeof *space->mappings.at, address);
    const struct hd_mapping *code = before ? &space->mappings.at[before - 1] : NULL;
    if (code && code->binary && holds_data(code->binary, address - code->shift))
        return hd_namer_locate_variable(
            runner->collector->namer, code->binary,
            &(struct hd_variable_place){.address = address - code->shift});
    // The only frames that are sure to be alive: the creator's, and those that have begun a team.
    uint32_t variable = local_variable(runner, address, creator);
    for (uint32_t i = 0; !variable && i < runner->scope->teams.size; i++) {
        const struct hd_team *team = hd_map_at(&runner->scope->teams, i);
        variable = team ? local_variable(runner, address, &team->caller) : 0;
    }
    return variable;
}
