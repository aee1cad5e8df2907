"""`heddle query`, and the exported database as Python's own SQLite reads it."""
import contextlib
import re
import sqlite3

from harness import MILLISECOND, SOURCE, regions_program
from tasks_harness import TaskCase, api_program, constructs, workload


class Query(TaskCase):
    def exported(self, *statements):
        self.heddle("export", "--to", "sqlite", "-o", "run.db")
        with contextlib.closing(sqlite3.connect(self.folder / "run.db")) as database:
            self.assertEqual(database.execute("pragma integrity_check").fetchall(), [("ok",)])
            return [database.execute(statement).fetchall() for statement in statements]

    def test_the_tables_are_those_of_the_manual(self):
        self.record(workload("diamond"))
        manual = re.findall(r"^\| `(\w+)` \| [^|]* \| (.*) \|$",
                            (SOURCE / "docs" / "sql.md").read_text(), re.M)
        [columns] = self.exported("select m.name, c.name from sqlite_master m, "
                                  "pragma_table_info(m.name) c")
        self.assertEqual(sorted(columns), sorted((table, column) for table, text in manual
                                                 for column in re.findall(r"`(\w+)`", text)))

    def test_the_tables_agree_with_the_reports(self):
        self.record(regions_program(), "phases")
        statement = "select name, count(*), sum(duration) from spans group by name order by name"
        regions = self.report("flat", "--metric", "time")["rows"]
        self.assertEqual(self.sql(statement),
                         sorted((row["name"], row["count"], row["total"]) for row in regions))
        self.assertEqual(self.exported(statement), [self.sql(statement)])
        flat = self.report("flat")
        self.assertEqual(self.sql("select sum(value) from totals where metric = 'cpu'"),
                         [(flat["total"],)])
        within_main = """with recursive below(id) as (select id from frames where name = 'main'
            and kind = 'function' union select frames.id from frames, below where parent = below.id)
            select sum(value) from samples where frame in below"""
        self.assertEqual(self.sql(within_main), [(flat.row("main")["total"],)])
        self.assertEqual(dict(self.sql("select * from metadata")), flat["run"]["metadata"])

    def test_spans_nest_and_filters_apply(self):
        self.record(constructs(), "regions")
        self.assertEqual(self.sql("select p.kind, count(*) from spans s join spans p "
                                  "on p.id = s.parent where s.name = 'inner'"), [("task", 4)])
        self.assertEqual(self.sql("select distinct name from spans", "--focus", "^share$"),
                         [("share",)])

    def test_names_stay_text(self):
        self.record(api_program(), "names")
        [names] = self.exported("select name from tasks")
        self.assertEqual(names, self.sql("select name from tasks"))
        self.assertEqual([name for name, in names],
                         ['say "hi"', "back\\slash\\N\\", "<b>&amp; & </svg>",
                          "'; drop table tasks; --", "line\nbreak\x1b[31m", "bad\ufffd", "Größe 行列",
                          "=1+1", "w" * 3000])
        self.assertNotIn("\x1b", self.heddle("query", 'select name as "\x1b" from tasks').stdout)
        self.assertIn("\n'=1+1\n",
                      self.heddle("query", "-f", "csv", "select name from tasks").stdout)

    def test_values_of_all_types(self):
        self.record("true")
        self.assertEqual(self.sql("select 1 a, 1 b, null c, x'00ff' d "
                                  "union all select 2.5, 'x', null, 3"),
                         [(1, "1", None, "00ff"), (2.5, "x", None, "3")])
        as_from_windows = "\ufeff\r\nselect 'x' t,\r\n 12 n; -- why\r\n"
        self.assertEqual(self.heddle("query", as_from_windows).stdout, "t   n\nx  12\n")

    def test_the_manuals_examples_run(self):
        self.record(workload("diamond"))
        examples = re.search(r"(?s)```sql\n(.*?)```", (SOURCE / "docs" / "sql.md").read_text())[1]
        holding_up, in_solve = examples.split("\n\n")
        # A task that is preempted takes longer, and may move the path.
        on_path = [(row["name"], row["total"]) for row in self.report("critical-path")["rows"]
                   if row["tasks"] and row["total"]]
        rows = self.sql(holding_up)
        self.assertCountEqual([row[1:] for row in rows], on_path)
        self.assertEqual(rows, sorted(rows, key=lambda row: -row[2]))
        times = {row[:2]: row[2] for row in rows}
        self.assertGreater(times.get((3, "task diamond.c:21"), 0), 39 * MILLISECOND)
        self.assertTrue(self.sql(in_solve.replace("'solve'", "'spin_ms'")))

    def test_it_only_reads(self):
        self.record("true")
        for statement in ("", "drop table tasks", "attach 'made.db' as made",
                          "vacuum into 'made.db'", "select 1; select 2",
                          "select nothing_ from tasks", "select abs(1 << 63)"):
            self.assertEqual(self.heddle("query", statement, status=2).stdout, "")
        self.assertFalse((self.folder / "made.db").exists())

    def test_what_reshapes_a_profile_is_neither_offered_nor_taken(self):
        self.record("true")
        offered = self.heddle("query", "--help").stdout
        self.assertIn("--focus", offered)
        for flag, value in (("--by", "rank"), ("--metric", "cpu"), ("--hide", "main")):
            self.assertNotIn(flag, offered)
            self.heddle("query", flag, value, "select 1", status=2)
            self.heddle("export", "--to", "sqlite", flag, value, status=2)

    def test_problems_are_rows(self):
        self.record(workload("diamond"), flags=("--hz", 0))  # Lost samples would be an error too.
        self.run_file.write_bytes(self.run_file.read_bytes()[:-10])
        self.assertEqual(self.sql("select kind, offset > 0 from problems where severity = 'error'"),
                         [("truncated", 1)])
        self.assertEqual(self.sql("select count(*) from tasks"), [(7,)])
