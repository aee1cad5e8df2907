// database.h: questions in SQL about a run. Needs SQLite, which is optional.
#pragma once
#include "analyze/query.h"
#include "analyze/table.h"

extern const bool hd_has_sqlite;

/** Runs one statement that only reads. The table needs deinit even on failure. */
bool hd_ask_sql(struct hd_run *run, const struct hd_query *query, const char *sql,
                struct hd_table *table, struct hd_error *error);
