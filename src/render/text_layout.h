// text_layout.h: which columns of a table people see, in what order, and how wide.
//
// Figures come first, so that they line up however long the names are.
#pragma once
#include "analyze/table.h"
#include "base/units.h"
#include "render/terminal.h"

enum hd_field_kind { HD_FIELD_FIGURE, HD_FIELD_SHARE, HD_FIELD_BAR, HD_FIELD_TEXT };

enum { HD_FIELD_GAP = 2 };

struct hd_field {
    enum hd_field_kind kind;
    size_t column;
    int width;
    bool is_name; // It takes the tree's indentation and the row's remarks.
};

struct hd_text_layout {
    HD_VECTOR(struct hd_field) fields;
    int depth_column; // -1 if the table is no tree.
    int indent_step;
};

struct hd_text_layout hd_lay_out(const struct hd_table *table, int width);

struct hd_short_text hd_figure_text(const struct hd_table *table, const struct hd_column *column,
                                    struct hd_cell cell);
/** " (inlined)", from the row's flags. */
struct hd_short_text hd_remarks_of(const struct hd_table *table, const struct hd_cell *row);
