#include "base/spelling.h"
#include "cli/help.h"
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

const struct hd_command *const hd_commands[] = {
    &hd_record_command, &hd_report_command,
    &hd_view_command,   &hd_export_command,
    &hd_query_command,  &hd_diff_command,
    &hd_check_command,  &hd_flags_command,
    &hd_doctor_command, NULL,
};

static int print_help(const struct hd_help_style *style, const struct hd_command *command)
{
    hd_print_help(style, command);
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

const struct hd_command *hd_find_command(const char *name)
{
    const struct hd_command *const *command = hd_commands;
    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    return *command;
}

static int no_such_command(const char *name)
{
    for (const struct hd_command *const *command = hd_commands; *command; command++)
        if (hd_is_near(name, (*command)->name))
            return hd_wrong_call(NULL, "there is no command '%s'; did you mean '%s'?", name,
                                 (*command)->name);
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
        return print_help(&hd_terminal_style, NULL) ? HD_EXIT_FAILURE : HD_EXIT_WRONG_CALL;
    if (strcmp(argv[1], "--version") == 0)
        return print_version();
    if (strcmp(argv[1], "--complete") == 0) {
        hd_print_completions(argv + 2, argc - 2);
        return hd_finish_output();
    }
    const bool wants_manual = strcmp(argv[1], "--manual") == 0;
    const struct hd_help_style *style = wants_manual ? &hd_manual_style : &hd_terminal_style;
    const bool wants_help = wants_manual || strcmp(argv[1], "help") == 0 ||
                            strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0;
    if (wants_help && argc == 2)
        return print_help(style, NULL);
    const char *name = argv[wants_help ? 2 : 1];
    const struct hd_command *command = hd_find_command(name);
    if (!command)
        return no_such_command(name);
    const struct hd_placement placement = hd_find_placement();
    if (placement.rank && command != &hd_record_command && hd_reads_with_peers(placement))
        hd_leave_words_to_leader();
    return wants_help ? print_help(style, command) : command->run(argc - 1, argv + 1);
}
