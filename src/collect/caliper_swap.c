// Whether our stand-in can take the place of the Caliper that a program links.
#include "base/file.h"
#include "collect/program.h"
#include "collect/program_files.h"

/** A function of `theirs` that some other file of the program needs, and ours lacks; or NULL. */
static const char *find_missing(const struct hd_program_files *files,
                                const struct hd_program_file *theirs,
                                const struct hd_function_list *ours)
{
    HD_EACH(file, files->all) {
        for (struct hd_imports imports = {.elf = file == theirs ? NULL : file->file.elf};
             hd_next_import(&imports);)
            if (strcasestr(imports.name, "cali") && !hd_defines(ours, imports.name) &&
                hd_defines(&theirs->functions, imports.name))
                return imports.name;
    }
    return NULL;
}

static bool fits(const char *program, const char *stand_in, const struct hd_record_options *options)
{
    HD_AUTO(hd_program_files_deinit) struct hd_program_files files;
    hd_program_files_init(&files, program);
    struct hd_elf_file file = {0};
    struct hd_function_list ours = {0};
    if (hd_elf_open_path(&file, stand_in))
        hd_function_list_init(&ours, file.elf, stand_in);
    const char *missing = NULL;
    HD_EACH(theirs, files.all)
        if (strcmp(hd_base_name(theirs->path), HD_CALIPER_LIBRARY) == 0)
            missing = find_missing(&files, theirs, &ours);
    HD_AUTO_FREE char *message = missing && !options->placement.rank
                                     ? hd_format("%s keeps its own Caliper, whose regions are not "
                                                 "recorded: it calls %s, which heddle's lacks",
                                                 hd_base_name(program), missing)
                                     : NULL;
    if (message)
        options->notify(message);
    hd_function_list_deinit(&ours);
    hd_elf_close(&file);
    return !missing;
}

bool hd_can_replace_caliper(const char *probes, const struct hd_record_options *options)
{
    enum { MOST_PROGRAMS = 8 };
    HD_AUTO_FREE char *stand_in = hd_format("%s/" HD_CALIPER_PROBE, probes);
    int programs = 0;
    // The program may stand behind another, such as env or numactl.
    for (char **word = options->command; *word && programs < MOST_PROGRAMS; word++) {
        HD_AUTO_FREE char *program = NULL;
        if ((word != options->command && !strchr(*word, '/')) ||
            hd_check_program(*word, &program, &(struct hd_error){0}))
            continue;
        programs++;
        if (hd_program_links(program, HD_CALIPER_LIBRARY))
            return stand_in && fits(program, stand_in, options);
    }
    return false;
}
