// Where an MPI call was made.
#include "base/buffer.h"
#include "base/file.h"
#include "store/comm_graph.h"

/** Only for the name: the Fortran and C++ bindings are libraries of their own. */
static bool is_binding(const struct hd_run *run, uint32_t path)
{
    const char *module =
        hd_base_name(hd_run_text(run, run->modules.at[hd_leaf_function(run, path)->module].path));
    return hd_starts_with(module, "libmpi") || hd_starts_with(module, "libfmpi");
}

struct hd_call_site hd_call_site_of(const struct hd_run *run, uint32_t site)
{
    if (!site)
        return (struct hd_call_site){0};
    uint32_t stack = run->paths.at[site].parent;
    while (stack && is_binding(run, stack))
        stack = run->paths.at[stack].parent;
    struct hd_call_site found = {.name = hd_leaf_function(run, site)->name, .stack = stack};
    if (stack && hd_leaf_function(run, stack)->kind == HD_FUNCTION_CODE) {
        const struct hd_frames frames = hd_run_frames(run, run->paths.at[stack].location);
        found.caller = hd_leaf_function(run, stack)->name;
        found.line = frames.at[frames.count - 1].line;
        found.file = found.line ? hd_leaf_function(run, stack)->file : 0;
    }
    return found;
}

uint32_t hd_call_site_text(struct hd_run *run, const char *before, uint32_t site)
{
    const struct hd_call_site found = hd_call_site_of(run, site);
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    hd_buffer_print(&text, "%s%s", before, hd_run_text(run, found.name));
    if (found.file)
        hd_buffer_print(&text, " at %s:%u", hd_base_name(hd_run_text(run, found.file)), found.line);
    else if (found.caller)
        hd_buffer_print(&text, " in %s", hd_run_text(run, found.caller));
    return hd_intern(&run->strings, hd_buffer_bytes(&text));
}

bool hd_starts_or_ends_mpi(const struct hd_run *run, uint32_t name)
{
    const char *text = hd_run_text(run, name);
    return strcmp(text, "MPI_Init") == 0 || strcmp(text, "MPI_Init_thread") == 0 ||
           strcmp(text, "MPI_Finalize") == 0;
}

bool hd_is_mpi_name(const char *name) { return hd_starts_with(name + (*name == 'P'), "MPI_"); }
