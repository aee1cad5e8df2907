// render.h: tables as text for people, and as CSV and JSON for programs.
#pragma once
#include "analyze/table.h"
#include "render/terminal.h"

#include <stdio.h>

void hd_render_text(const struct hd_terminal *terminal, const struct hd_table *table);
void hd_render_sentence(const struct hd_terminal *terminal, const char *sentence);
/** One line on what the run was, and one on what the table covers. `table` may be NULL. */
void hd_render_heading(const struct hd_terminal *terminal, const struct hd_run *run,
                       const struct hd_table *table);
/**
 * `prefix` starts each problem's first line. `note_kinds`, if not NULL, lists the notes to show.
 */
void hd_render_problems(const struct hd_terminal *terminal, const struct hd_run *run,
                        const char *prefix, const char *const *note_kinds);

void hd_render_csv(FILE *out, const struct hd_table *table);
void hd_render_json(FILE *out, const struct hd_run *run, const struct hd_table *table,
                    bool with_rows);

/** With all that people are shown: remarks, sections, and the types and roles of columns. */
void hd_render_for_viewer(FILE *out, const struct hd_table *table);

/** A cell as JSON. */
void hd_put_json_cell(FILE *out, enum hd_column_type type, struct hd_cell cell);
/** A number, flag or real as programs read it. */
void hd_print_value(FILE *out, enum hd_column_type type, struct hd_cell cell);
