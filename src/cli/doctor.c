#include "cli/command.h"
#include "cli/output.h"
#include "collect/machine.h"
#include "render/terminal.h"

enum { FINDING_COLUMN = 25 };

static void print_check(const struct hd_terminal *terminal, const struct hd_machine_check *check)
{
    static const struct {
        const char *word;
        enum hd_style style;
    } verdicts[] = {[HD_WORKS] = {"ok", HD_GREEN},
                    [HD_LIMITED] = {"limited", HD_YELLOW},
                    [HD_BROKEN] = {"broken", HD_RED}};
    hd_set_style(terminal, verdicts[check->verdict].style);
    const int taken = printf("%-9s", verdicts[check->verdict].word);
    hd_set_style(terminal, HD_PLAIN);
    printf("%-*s", FINDING_COLUMN - taken, check->subject);
    hd_put_wrapped(terminal, check->finding, FINDING_COLUMN, FINDING_COLUMN);
    putchar('\n');
    if (!check->remedy)
        return;
    hd_put_spaces(terminal, FINDING_COLUMN);
    hd_put_wrapped(terminal, check->remedy, FINDING_COLUMN, FINDING_COLUMN);
    putchar('\n');
}

static int run_doctor(int argc, char **argv)
{
    int status;
    char **operands = hd_parse_options(&hd_doctor_command, argc, argv, NULL, &status);
    if (!operands)
        return status;
    if (*operands)
        return hd_wrong_call(&hd_doctor_command, "doctor takes no arguments");
    struct hd_machine_check checks[HD_MOST_CHECKS];
    const size_t count = hd_check_machine(checks);
    const struct hd_terminal terminal = hd_terminal_for(stdout);
    bool broken = false;
    for (size_t i = 0; i < count; i++) {
        print_check(&terminal, &checks[i]);
        broken |= checks[i].verdict == HD_BROKEN;
    }
    puts(broken ? "\nheddle cannot record here." : "\nheddle can record here.");
    return hd_finish_output() || broken ? HD_EXIT_FAILURE : HD_EXIT_OK;
}

const struct hd_command hd_doctor_command = {
    .name = "doctor",
    .summary = "tell what this machine allows, and how to get the rest",
    .usage = "",
    .description = "Tries what recording needs, as this user and with these limits, and says how "
                   "to get what is missing. "
                   "Exits with 1 if nothing can be recorded at all.",
    .examples = "  heddle doctor\n  srun -n 1 heddle doctor      # on a compute node\n",
    .run = run_doctor,
};
