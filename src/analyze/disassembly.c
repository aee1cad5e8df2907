// Instructions, with their amounts in the margin. binutils' objdump decodes them, as it does for
// pprof.
#include "analyze/listing.h"
#include "analyze/views.h"
#include "base/bytes.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"
#include "stacks/code_file.h"

#include <inttypes.h>

/** Each takes a run of objdump. */
enum { MOST_FUNCTIONS_UNASKED = 20, LONGEST_STRETCH = 1 << 20 };

struct lister {
    const struct hd_listing *listing;
    struct hd_table *table, section;
    const struct hd_call_sum *next, *end; // Of the function.
    const char *path;
};

/** The amounts of all addresses below `end` are its own: a caller's address lies within its call.
 */
static void add_instruction(struct lister *lister, uint64_t address, uint64_t end,
                            struct hd_bytes text)
{
    const struct hd_run *run = lister->listing->tree.selection.run;
    const struct hd_callable *function = hd_listed(lister->listing, lister->end - 1), *place = NULL;
    int64_t self = 0, total = 0;
    for (; lister->next < lister->end && hd_listed(lister->listing, lister->next)->address < end;
         lister->next++) {
        place = hd_listed(lister->listing, lister->next);
        self = hd_add(self, lister->next->self);
        total = hd_add(total, lister->next->total);
    }
    HD_AUTO_BUFFER struct hd_buffer words = {0};
    for (struct hd_bytes word; (word = hd_take_word(&text)).size;)
        hd_buffer_print(&words, words.count ? " %.*s" : "%-7.*s", (int)word.size, word.data);
    const struct hd_cell instruction = hd_text_cell(
        words.count ? hd_table_format(lister->table, "%s", hd_buffer_text(&words)) : NULL);
    const struct hd_cell hex = hd_text_cell(hd_table_format(lister->table, "0x%" PRIx64, address));
    HD_ADD_CELLS(lister->table, hd_text_cell(hd_base_name(hd_run_text(run, function->module_path))),
                 hd_string_cell(run, function->name), hex, hd_number_cell(self),
                 hd_number_cell(total), instruction, hd_string_cell(run, place ? place->file : 0),
                 hd_id_cell(place ? place->line : 0));
    HD_ADD_CELLS(&lister->section, hd_id_cell(self), hd_id_cell(total),
                 hd_id_cell(place ? place->line : 0), hex, instruction);
}

/** From the next address that has an amount, to the end of the code that its unwind entry covers.
 */
static void list_stretch(struct lister *lister, struct hd_code_file *code)
{
    const uint64_t address = hd_listed(lister->listing, lister->next)->address;
    const struct hd_call_sum *first = lister->next;
    struct hd_frame_entry entry;
    HD_AUTO_BUFFER struct hd_buffer output = {0};
    if (hd_code_find_entry(code, address, &entry) && entry.end - entry.start <= LONGEST_STRETCH) {
        HD_AUTO_FREE char *start = hd_format("--start-address=0x%" PRIx64, entry.start),
                          *stop = hd_format("--stop-address=0x%" PRIx64, entry.end);
        const char *named = getenv("OBJDUMP");
        hd_run_quietly((const char *[]){named && *named ? named : "objdump", "--disassemble",
                                        "--demangle", "--no-show-raw-insn", start, stop, "--",
                                        lister->path, NULL},
                       &output);
    }
    struct hd_bytes text = {0};
    uint64_t before = 0, here;
    for (struct hd_bytes rest = hd_bytes_of(hd_buffer_text(&output)); rest.size;) {
        struct hd_bytes line = hd_take_until(&rest, '\n');
        if (!hd_take_number(&line, 16, &here) || !hd_take(&line, ":"))
            continue;
        if (text.data)
            add_instruction(lister, before, here, text);
        before = here;
        text = line;
    }
    if (text.data)
        add_instruction(lister, before, entry.end, text);
    if (lister->next == first) { // Its amounts are shown all the same.
        add_instruction(lister, address, address + 1, hd_bytes_of(""));
        lister->next += lister->next == first;
    }
}

static void list_function(const struct hd_listing *listing,
                          const struct hd_listed_function *function, struct hd_table *table)
{
    static const struct hd_column columns[] = {{"self", HD_COLUMN_AMOUNT, HD_SHARE | HD_WEIGHT},
                                               {"total", HD_COLUMN_AMOUNT, 0},
                                               {"line", HD_COLUMN_ID, 0},
                                               {"address", HD_COLUMN_TEXT, HD_SECONDARY},
                                               {"instruction", HD_COLUMN_TEXT, HD_CODE}};
    const struct hd_run *run = listing->tree.selection.run;
    const struct hd_callable *first = hd_listed(listing, function->sums);
    const char *path = hd_run_text(run, first->module_path);
    const struct hd_found_binary found =
        hd_find_binary(&listing->query.binaries,
                       &(struct hd_wanted_binary){
                           path, hd_run_text(run, run->modules.at[first->module].build_id),
                           .profiled_at = run->start_realtime, .is_program = !strstr(path, ".so")});
    HD_AUTO_FREE char *found_path = found.path;
    HD_AUTO(hd_code_file_deinit) struct hd_code_file code = {0};
    struct hd_elf_file file;
    const bool is_open =
        found_path && hd_elf_open_path(&file, found_path) && hd_code_file_init(&code, file);
    struct lister lister = {listing,
                            table,
                            {.unit = table->unit, .total = table->total},
                            function->sums,
                            function->sums + function->count,
                            found_path};
    hd_table_add_columns(&lister.section, columns, HD_COUNT(columns));
    hd_table_begin_group(&lister.section, function->self);
    while (lister.next < lister.end && !hd_memory_failed())
        list_stretch(&lister, &code);
    const bool has_code =
        hd_table_rows(&lister.section) && !lister.section.cells.at[HD_COUNT(columns) - 1].is_null;
    lister.section.title =
        hd_table_format(table, "%s, in %s%s%s", hd_run_text(run, first->name), path,
                        has_code ? "" : ", without instructions: ",
                        has_code      ? ""
                        : !found_path ? hd_table_format(table, "%s; --binary takes it", found.fault)
                        : !is_open    ? "the file is for another kind of machine"
                                      : "they need binutils' objdump, and an unwind table");
    if (!HD_PUSH(table->sections, lister.section))
        hd_table_deinit(&lister.section);
}

bool hd_view_disassembly(struct hd_run *run, const struct hd_query *query, struct hd_table *table,
                         struct hd_error *error)
{
    static const struct hd_column columns[] = {
        {"module", HD_COLUMN_TEXT, 0},  {"name", HD_COLUMN_TEXT, 0},
        {"address", HD_COLUMN_TEXT, 0}, {"self", HD_COLUMN_AMOUNT, HD_WEIGHT},
        {"total", HD_COLUMN_AMOUNT, 0}, {"instruction", HD_COLUMN_TEXT, 0},
        {"file", HD_COLUMN_TEXT, 0},    {"line", HD_COLUMN_ID, 0}};
    HD_AUTO_LISTING struct hd_listing listing;
    if (!hd_listing_init(&listing, run, query, HD_BY_ADDRESS, table, error))
        return false;
    hd_table_add_columns(table, columns, HD_COUNT(columns));
    hd_table_begin_group(table, table->total);
    table->hides_rows = true;
    const size_t shown = hd_shown_functions(&listing),
                 count = query->most_listed || query->listed.set
                             ? shown
                             : HD_MIN(shown, MOST_FUNCTIONS_UNASKED);
    for (size_t i = 0; i < count; i++)
        list_function(&listing, &listing.functions.at[i], table);
    table->sections_left_out = listing.functions.count - count;
    HD_PUSH(table->figures, (struct hd_figure){"functions_left_out", HD_COLUMN_COUNT,
                                               hd_number_cell((int64_t)table->sections_left_out)});
    return hd_check_memory(error);
}
