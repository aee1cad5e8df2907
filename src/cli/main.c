#include "base/spelling.h"
#include "cli/command.h"
#include "cli/hosting.h"
#include "cli/mpi_crew.h"
#include "cli/output.h"
#include "export/sql/database.h"
#include "import/import.h"
#include "import/inflater.h"
#include "patch/instruction.h"
#include "serve/http.h"
#include "symbols/debug_file.h"
#include "symbols/demangle.h"

#include <locale.h>

static const struct hd_command *const commands[] = {
    &hd_record_command, &hd_report_command, &hd_view_command,
    &hd_export_command, &hd_query_command,  &hd_diff_command,
    &hd_check_command,  &hd_flags_command,  &hd_doctor_command,
};

static int print_overview(void)
{
    const struct hd_terminal terminal = hd_help_terminal();
    puts("Usage: heddle COMMAND [options]\n\nA profiler and tracer for parallel programs.");
    hd_print_help_title(&terminal, "Commands");
    for (size_t i = 0; i < HD_COUNT(commands); i++)
        hd_print_help_entry(&terminal, commands[i]->name, commands[i]->summary);
    hd_print_help_title(&terminal, "Example");
    puts("  heddle record -- ./app input.dat\n  heddle report\n\n"
         "'heddle COMMAND --help' tells more, and 'heddle --version' what is built in.");
    return hd_finish_output();
}

static int print_version(void)
{
    printf("heddle " HD_VERSION
           "\nRust demangling (libiberty): %s\nMiniDebugInfo (liblzma): %s\nSQL (libsqlite3): %s\n"
           "OTF2 (libotf2 3): %s\nFast gzip (ISA-L): %s\nViewer's server (libmicrohttpd): %s\n"
           "Patching (Zydis): %s\n",
           hd_has_rust_demangler ? "yes" : "no", hd_has_mini_debug_info ? "yes" : "no",
           hd_has_sqlite ? "yes" : "no", hd_has_otf2 ? "yes" : "no",
           hd_has_fast_inflater ? "yes" : "no", hd_has_http ? "yes" : "no",
           hd_can_decode() ? "yes" : "no");
    return hd_finish_output();
}

static const struct hd_command *find_command(const char *name)
{
    for (size_t i = 0; i < HD_COUNT(commands); i++)
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
    return NULL;
}

static int no_such_command(const char *name)
{
    for (size_t i = 0; i < HD_COUNT(commands); i++)
        if (hd_is_near(name, commands[i]->name))
            return hd_wrong_call(NULL, "there is no command '%s'; did you mean '%s'?", name,
                                 commands[i]->name);
    return hd_wrong_call(NULL, "there is no command '%s'", name);
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, ""); // For the widths of characters. Numbers stay as programs read them.
    setvbuf(stderr, NULL, _IOLBF, 0);
    const int served = hd_serve_probe(argc, argv);
    if (served >= 0)
        return served;
    if (argc < 2)
        return print_overview() ? HD_EXIT_FAILURE : HD_EXIT_WRONG_CALL;
    if (strcmp(argv[1], "--version") == 0)
        return print_version();
    const bool wants_help = strcmp(argv[1], "help") == 0 || strcmp(argv[1], "--help") == 0 ||
                            strcmp(argv[1], "-h") == 0;
    if (wants_help && argc == 2)
        return print_overview();
    const char *name = argv[wants_help ? 2 : 1];
    const struct hd_command *command = find_command(name);
    if (!command)
        return no_such_command(name);
    const struct hd_placement placement = hd_find_placement();
    if (placement.rank && command != &hd_record_command && hd_reads_with_peers(placement))
        hd_leave_words_to_leader();
    if (!wants_help)
        return command->run(argc - 1, argv + 1);
    hd_print_help(command);
    return hd_finish_output();
}
