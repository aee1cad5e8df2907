// table.h: what every analysis returns, and every renderer takes.
//
// Rows that share their `by` cells form a group, and stand together. Text cells are borrowed from
// the run, or from the table's own arena.
#pragma once
#include "base/arena.h"
#include "base/vector.h"
#include "store/scan.h"

enum hd_column_type {
    HD_COLUMN_TEXT,
    HD_COLUMN_ID, // A whole number that names something.
    HD_COLUMN_COUNT,
    HD_COLUMN_AMOUNT, // In the table's unit.
    HD_COLUMN_TIME,   // In nanoseconds, whatever the unit.
    HD_COLUMN_SIZE,   // In bytes, likewise.
    HD_COLUMN_REAL,
    HD_COLUMN_RATIO, // A real, of which people want two decimals.
    HD_COLUMN_FLAG,  // For people, a remark after the name.
};

enum hd_column_role {
    HD_BY = 1,         // It says which group the row is in.
    HD_DATA_ONLY = 2,  // For programs; people do not need it.
    HD_SHARE = 4,      // People want it as a share of the total too.
    HD_WEIGHT = 8,     // It ranks the rows, and is drawn as a bar.
    HD_DEPTH = 16,     // The rows are a tree, parents first, and this is their depth.
    HD_SECONDARY = 32, // Shown faintly, and left out first when room is short.
    HD_SENTENCE = 64,  // Wrapped, not cut.
    HD_CHART = 128,    // For people alone: digits, each the height of a bar.
    HD_CODE = 256,     // It loses its end when room is short, where a name would lose its middle.
    HD_SIGNED = 512,   // People see a plus too.
};

enum { HD_CHART_HEIGHT = 8 };

struct hd_column {
    const char *name;
    enum hd_column_type type;
    unsigned roles;
};

struct hd_cell {
    bool is_null;
    union {
        int64_t number;
        double real;
        const char *text;
    };
};

#define HD_NULL_CELL ((struct hd_cell){.is_null = true})
static inline struct hd_cell hd_number_cell(int64_t number)
{
    return (struct hd_cell){.number = number};
}
static inline struct hd_cell hd_real_cell(double real) { return (struct hd_cell){.real = real}; }
static inline struct hd_cell hd_text_cell(const char *text)
{
    return (struct hd_cell){.is_null = !text, .text = text};
}
/** Null for id 0, as is the next. */
static inline struct hd_cell hd_id_cell(int64_t id)
{
    return id ? hd_number_cell(id) : HD_NULL_CELL;
}
static inline struct hd_cell hd_string_cell(const struct hd_run *run, uint32_t string)
{
    return hd_text_cell(string ? hd_run_text(run, string) : NULL);
}

/** Null if it is negative, as is the next. */
static inline struct hd_cell hd_known_cell(int64_t number)
{
    return number < 0 ? HD_NULL_CELL : hd_number_cell(number);
}
static inline struct hd_cell hd_rank_cell(int64_t rank) { return hd_known_cell(rank); }

/** People need a column of ranks only where there are several. */
static inline unsigned hd_rank_role(const struct hd_run *run)
{
    return hd_run_measure(run).ranks > 1 ? 0 : HD_DATA_ONLY;
}

struct hd_table_group {
    size_t first_row;
    int64_t total;
    size_t rows_left_out;
};

/** A result beside the rows. People get it in a remark. */
struct hd_figure {
    const char *name;
    enum hd_column_type type;
    struct hd_cell cell;
};

/** A zeroed table is empty. */
struct hd_table {
    const char *view, *title;
    const char *metric, *unit;
    const char
        *total_name; // For people, where the metric's name would not say enough. May be NULL.
    int64_t total, unfiltered_total;
    int64_t full_bar; // What that stands for, if not the total.
    bool has_range;
    bool hides_rows;    // People see its sections in their place.
    bool keeps_columns; // People see all of them, in their own order.
    struct hd_range covered;
    const char *why_empty; // For people, if there are no rows. May be NULL.
    HD_VECTOR(struct hd_figure) figures;
    HD_VECTOR(const char *) remarks; // Sentences for people, before the rows.

    HD_VECTOR(struct hd_column) columns;
    HD_VECTOR(struct hd_cell) cells; // Row by row.
    HD_VECTOR(struct hd_table_group) groups;
    size_t groups_left_out;
    HD_VECTOR(struct hd_table) sections; // Further tables, for people.
    size_t sections_left_out;
    struct hd_arena arena;
};

#define HD_AUTO_TABLE HD_AUTO(hd_table_deinit)

void hd_table_deinit(struct hd_table *table);
void hd_table_add_columns(struct hd_table *table, const struct hd_column *columns, size_t count);
/** The rows that follow are a new group. A table that is not split has one. */
void hd_table_begin_group(struct hd_table *table, int64_t total);
/** Appends cells. A row may be given in several parts. */
void hd_table_add_cells(struct hd_table *table, const struct hd_cell *cells, size_t count);
/** Text that lives as long as the table. */
const char *hd_table_format(struct hd_table *table, const char *format, ...) HD_PRINTF(2, 3);

#define HD_ADD_REMARK(table, ...) HD_PUSH((table)->remarks, hd_table_format(table, __VA_ARGS__))
#define HD_ADD_CELLS(table, ...)                               \
    hd_table_add_cells(table, (struct hd_cell[]){__VA_ARGS__}, \
                       HD_COUNT(((struct hd_cell[]){__VA_ARGS__})))

static inline size_t hd_table_rows(const struct hd_table *table)
{
    return table->columns.count ? table->cells.count / table->columns.count : 0;
}

static inline const struct hd_cell *hd_table_row(const struct hd_table *table, size_t row)
{
    return &table->cells.at[row * table->columns.count];
}

static inline size_t hd_table_group_end(const struct hd_table *table, size_t group)
{
    return group + 1 < table->groups.count ? table->groups.at[group + 1].first_row
                                           : hd_table_rows(table);
}

/** Null if there is no such column. */
struct hd_cell hd_table_cell(const struct hd_table *table, size_t row, const char *column);
/** The first column with a role, or -1. */
int hd_table_find_role(const struct hd_table *table, enum hd_column_role role);

/** Keeps the rows that have that as their `name`, `caller` or `callee`. */
void hd_table_keep_name(struct hd_table *table, const char *name);
/**
 * Keeps the first groups, and the first rows of each: in a tree the heaviest, so it stays a tree.
 */
void hd_table_cut(struct hd_table *table, size_t most_groups, size_t most_rows);
