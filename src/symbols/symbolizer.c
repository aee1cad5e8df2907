#include "symbols/symbolizer.h"

#include "base/file.h"
#include "symbols/debug_file.h"
#include "symbols/debug_info.h"
#include "symbols/demangle.h"
#include "symbols/jit_names.h"
#include "symbols/symbol_table.h"

#include <errno.h>
#include <inttypes.h>

struct hd_symbolizer {
    struct hd_elf_file file, debug, mini;
    char *short_name;
    bool may_be_julias;
    struct hd_symbol_table table;
    struct hd_debug_info *info;
    hd_source_frames scratch;
    struct hd_variables variables;
};

void hd_named_frames_deinit(hd_named_frames *frames)
{
    HD_EACH(frame, *frames) {
        free(frame->name);
        free(frame->system_name);
        free(frame->file);
    }
    free(frames->at);
}

static char *copy_of(const char *text) { return text ? hd_copy_text(text, strlen(text)) : NULL; }

static bool has_packed_dwarf(Elf *elf)
{
    GElf_Shdr header;
    return hd_elf_section(elf, ".debug_info", &header) && header.sh_flags & SHF_COMPRESSED;
}

struct hd_symbolizer *hd_symbolizer_create(struct hd_elf_file file, const char *path,
                                           bool shares_node)
{
    struct hd_symbolizer *symbolizer = hd_allocate(1, sizeof *symbolizer);
    if (!symbolizer || !(symbolizer->short_name = copy_of(hd_base_name(path)))) {
        free(symbolizer);
        hd_elf_close(&file);
        return NULL;
    }
    symbolizer->file = file;
    symbolizer->may_be_julias = strstr(path, "julia");
    symbolizer->info = hd_debug_info_open(file.elf);
    hd_symbol_table_add(&symbolizer->table, file.elf);
    const bool lacked_memory = errno == ENOMEM;
    if (!symbolizer->info || !symbolizer->table.has_locals) {
        const enum hd_debug_origin origin = hd_open_debug_file(&symbolizer->debug, file.elf, path);
        hd_symbol_table_add(&symbolizer->table, symbolizer->debug.elf);
        const bool is_too_dear = shares_node && origin == HD_SYSTEMS_DEBUG_FILE &&
                                 has_packed_dwarf(symbolizer->debug.elf);
        if (!symbolizer->info && !is_too_dear)
            symbolizer->info = hd_debug_info_open(symbolizer->debug.elf);
    }
    if (!symbolizer->table.has_locals && hd_open_mini_debug_info(&symbolizer->mini, file.elf))
        hd_symbol_table_add(&symbolizer->table, symbolizer->mini.elf);
    hd_symbol_table_sort(&symbolizer->table);
    hd_elf_release_pages(file.elf);
    hd_elf_release_pages(symbolizer->debug.elf);
    if (lacked_memory) // The search for debug files has changed it.
        errno = ENOMEM;
    return symbolizer;
}

void hd_symbolizer_destroy(struct hd_symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    hd_debug_info_close(symbolizer->info);
    hd_elf_close(&symbolizer->file);
    hd_elf_close(&symbolizer->debug);
    hd_elf_close(&symbolizer->mini);
    free(symbolizer->table.symbols.at);
    free(symbolizer->scratch.at);
    free(symbolizer->variables.globals.at);
    free(symbolizer->short_name);
    free(symbolizer);
}

static char *source_path(const struct hd_source_frame *source)
{
    // libdw has put the folder in front already if the line table names it.
    if (source->file && source->file[0] != '/' && source->folder &&
        !hd_starts_with(source->file, source->folder))
        return hd_format("%s/%s", source->folder, source->file);
    return copy_of(source->file);
}

/** `symbol` is from the symbol table, and NULL for an inlined function. */
static struct hd_named_frame name_frame(const struct hd_symbolizer *symbolizer,
                                        const struct hd_source_frame *source, const char *symbol)
{
    struct hd_named_frame frame = {.file = source_path(source), .line = source->line};
    const char *system_name = symbol ? symbol : source->linkage_name;
    const struct hd_bytes julias =
        hd_julia_name(hd_bytes_of(symbolizer->may_be_julias ? symbol : NULL));
    if (source->is_julia && source->name) // That of an inlined function ends in a semicolon.
        frame.name =
            hd_copy_text(source->name, strlen(source->name) - hd_ends_with(source->name, ";"));
    else if (julias.size)
        frame.name = hd_copy_text(julias.data, julias.size);
    // In C the symbol is the better name: "malloc", where the source says "__libc_malloc".
    else if (system_name &&
             (hd_is_mangled(system_name) || !source->name || (symbol && !source->is_fortran)))
        frame.name = hd_display_name(system_name);
    else
        frame.name = copy_of(source->name);
    if (frame.name && system_name && strcmp(frame.name, system_name) != 0)
        frame.system_name = copy_of(system_name);
    return frame;
}

static char *name_without_symbol(struct hd_symbolizer *symbolizer, uint64_t address,
                                 uint64_t function_start)
{
    const char *target = hd_plt_target(symbolizer->file.elf, &symbolizer->table, address);
    HD_AUTO_FREE char *name = target && *target ? hd_display_name(target) : NULL;
    return name ? hd_format("%s@plt", name)
                : hd_format("%s+0x%" PRIx64, symbolizer->short_name, function_start);
}

hd_named_frames hd_symbolize(struct hd_symbolizer *symbolizer, uint64_t address,
                             uint64_t function_start)
{
    hd_source_frames *sources = &symbolizer->scratch;
    sources->count = 0;
    if (symbolizer->info)
        hd_debug_info_look_up(symbolizer->info, address, sources);
    if (!sources->count)
        HD_PUSH(*sources, (struct hd_source_frame){0});

    // That address stands for a whole call, even if inlined code comes first.
    if (address == function_start)
        sources->count = HD_MIN(sources->count, 1);

    hd_named_frames frames = {0};
    if (!HD_RESERVE(frames, sources->count))
        return frames;
    for (size_t i = 0; i < sources->count; i++) {
        const char *symbol = i ? NULL : hd_symbol_at(&symbolizer->table, address, function_start);
        struct hd_named_frame frame = name_frame(symbolizer, &sources->at[i], symbol);
        if (!frame.name)
            frame.name = name_without_symbol(symbolizer, address, function_start);
        HD_PUSH(frames, frame);
    }
    return frames;
}

/** Of identical bodies, an older gcc keeps a symbol and a jump for each. A newer one keeps one. */
static bool has_lost_a_body(struct hd_symbolizer *symbolizer, uint64_t address)
{
    bool has_lost = false;
    for (const char *name; (name = hd_debug_info_take_unplaced_body(symbolizer->info, address));) {
        bool is_there = false;
        HD_EACH(symbol, symbolizer->table.symbols)
            is_there = is_there || strcmp(symbol->name, name) == 0;
        has_lost |= !is_there;
    }
    return has_lost;
}

hd_named_frames hd_symbolize_directive(struct hd_symbolizer *symbolizer, const char *construct,
                                       uint64_t address, uint64_t function_start)
{
    hd_source_frames *sources = &symbolizer->scratch;
    sources->count = 0;
    if (symbolizer->info)
        hd_debug_info_look_up(symbolizer->info, address, sources);
    struct hd_source_frame source =
        sources->count ? sources->at[sources->count - 1] : (struct hd_source_frame){0};
    if (symbolizer->info && address == function_start)
        hd_debug_info_first_line(symbolizer->info, address, &source);
    struct hd_named_frame frame = {0};
    const char *symbol = hd_symbol_at(&symbolizer->table, address, function_start);
    if (source.file && source.line) {
        frame = (struct hd_named_frame){
            .name = hd_format("%s %s:%u", construct, hd_base_name(source.file), source.line),
            .file = source_path(&source),
            .line = source.line,
            .may_be_merged = address == function_start && has_lost_a_body(symbolizer, address)};
    } else if (symbol && address == function_start) {
        HD_AUTO_FREE char *name = hd_display_name(symbol);
        frame.name = hd_format("%s %s", construct, name ? name : "");
    } else { // The offset keeps apart the directives of one function.
        HD_AUTO_FREE char *name = symbol && function_start ? hd_display_name(symbol) : NULL;
        frame.name = hd_format("%s %s+0x%" PRIx64, construct, name ? name : symbolizer->short_name,
                               name ? address - function_start : address);
    }
    hd_named_frames frames = {0};
    HD_PUSH(frames, frame);
    return frames;
}

hd_named_frames hd_symbolize_variable(struct hd_symbolizer *symbolizer,
                                      const struct hd_variable_place *place)
{
    HD_AUTO_BUFFER struct hd_buffer name = {0};
    hd_named_frames frames = {0};
    if (symbolizer->info &&
        hd_name_variable(&symbolizer->variables, symbolizer->info, place, &name))
        HD_PUSH(frames, (struct hd_named_frame){.name = copy_of(hd_buffer_text(&name))});
    return frames;
}
