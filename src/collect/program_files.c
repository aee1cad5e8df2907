#include "collect/program_files.h"

#include "base/file.h"
#include "base/process.h"
#include "collect/collector.h"

static bool add_file(struct hd_program_files *files, const char *path)
{
    struct hd_program_file added = {.path = hd_format("%s", path)};
    if (added.path && hd_elf_open_path(&added.file, path) &&
        HD_RESERVE(files->all, files->all.count + 1)) {
        hd_function_list_init(&added.functions, added.file.elf, path);
        return HD_PUSH(files->all, added);
    }
    hd_elf_close(&added.file);
    free(added.path);
    return false;
}

const char *hd_interpreter_of(Elf *elf)
{
    size_t size = 0;
    const char *bytes = elf_rawfile(elf, &size);
    GElf_Phdr header;
    for (int i = 0; bytes && gelf_getphdr(elf, i, &header); i++)
        if (header.p_type == PT_INTERP && header.p_offset < size &&
            memchr(bytes + header.p_offset, 0, size - header.p_offset))
            return bytes + header.p_offset;
    return NULL;
}

/** The dynamic linker lists them without running any of the program. False if it cannot. */
static bool list_libraries(const char *interpreter, const char *program, struct hd_buffer *list)
{
    HD_AUTO_FREE char *whole_path = realpath(program, NULL);
    return whole_path &&
           hd_run_quietly((const char *[]){interpreter, "--list", whole_path, NULL}, list) == 0;
}

bool hd_program_links(const char *program, const char *library)
{
    struct hd_elf_file file = {0};
    HD_AUTO_BUFFER struct hd_buffer list = {0};
    const char *interpreter = hd_elf_open_path(&file, program) ? hd_interpreter_of(file.elf) : NULL;
    const bool links = interpreter && list_libraries(interpreter, program, &list) &&
                       strstr(hd_buffer_text(&list), library);
    hd_elf_close(&file);
    return links;
}

static bool add_libraries(struct hd_program_files *files, const char *interpreter,
                          const char *program)
{
    HD_AUTO_BUFFER struct hd_buffer list = {0};
    if (!list_libraries(interpreter, program, &list))
        return false;
    bool has_all = *hd_buffer_text(&list) != '\0';
    char *rest = NULL;
    for (char *line = has_all ? strtok_r((char *)list.at, "\n", &rest) : NULL; line;
         line = strtok_r(NULL, "\n", &rest)) {
        // "libm.so.6 => /lib/libm.so.6 (0x7f…)", or the path alone.
        char *arrow = strstr(line, " => "), *address = strrchr(line, '(');
        char *path = arrow ? arrow + strlen(" => ") : line + strspn(line, "\t ");
        if (address && address > path)
            address[-1] = '\0';
        if (strchr(path, '/') || arrow)
            has_all &= add_file(files, path);
    }
    return has_all;
}

static bool may_bring_more(const struct hd_program_file *file, bool is_static)
{
    static const char *const ways[] = {"dlopen",       "dlmopen", "execve",   "execv",
                                       "execvp",       "execvpe", "execl",    "execle",
                                       "execlp",       "fexecve", "execveat", "posix_spawn",
                                       "posix_spawnp", "system",  "popen"};
    for (size_t i = 0; i < HD_COUNT(ways); i++)
        if (is_static ? hd_defines(&file->functions, ways[i])
                      : hd_elf_imports(file->file.elf, ways[i]))
            return true;
    return is_static && !file->functions.table.has_locals;
}

void hd_program_files_init(struct hd_program_files *files, const char *program)
{
    *files = (struct hd_program_files){.may_bring_more = true};
    if (!add_file(files, program))
        return;
    const char *interpreter = hd_interpreter_of(files->all.at[0].file.elf);
    files->is_static = !interpreter;
    files->may_bring_more = interpreter && !add_libraries(files, interpreter, program);
    HD_EACH(file, files->all)
        files->may_bring_more |= may_bring_more(file, files->is_static);
}

void hd_process_files_init(struct hd_program_files *files, int pid)
{
    *files = (struct hd_program_files){0};
    HD_AUTO_FREE char *program = hd_format("/proc/%d/exe", pid);
    HD_AUTO_BUFFER struct hd_buffer text = {0};
    if (!program || !hd_read_maps(pid, &text).size || !add_file(files, program))
        return;
    files->is_static = !hd_interpreter_of(files->all.at[0].file.elf);
    char *rest = NULL;
    for (char *line = strtok_r((char *)text.at, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest)) {
        struct hd_mapping_report report = {0};
        if (hd_parse_mapping(line, &report) && *report.path == '/')
            files->may_bring_more |= !add_file(files, report.path);
    }
}

void hd_program_files_deinit(struct hd_program_files *files)
{
    HD_EACH(file, files->all) {
        hd_function_list_deinit(&file->functions);
        hd_elf_close(&file->file);
        free(file->path);
    }
    free(files->all.at);
}
