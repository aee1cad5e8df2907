#include "stacks/binaries.h"

#include "base/clock.h"
#include "base/file.h"
#include "symbols/symbolizer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/auxv.h>

/** Unused files stay open for the next process that maps them, up to this many. */
enum { MOST_UNUSED = 256 };

struct hd_binaries {
    struct hd_interner paths;
    HD_VECTOR(struct hd_binary *) by_path; // A path names several files if they were rebuilt.
};

struct hd_binaries *hd_binaries_create(void) { return hd_allocate(1, sizeof(struct hd_binaries)); }

void hd_binary_destroy(struct hd_binary *binary)
{
    hd_symbolizer_destroy(binary->symbolizer);
    hd_function_list_deinit(&binary->functions);
    hd_stubs_destroy(binary->stubs);
    hd_code_file_deinit(&binary->code);
    hd_dict_deinit(&binary->sites.dict);
    hd_close_at(&binary->fd);
    free(binary->path);
    free(binary);
}

static void destroy_where(struct hd_binaries *binaries, bool even_if_used)
{
    HD_EACH(first, binaries->by_path) {
        for (struct hd_binary **link = first, *binary; (binary = *link);) {
            if (binary->users && !even_if_used) {
                link = &binary->next_with_path;
            } else {
                *link = binary->next_with_path;
                hd_binary_destroy(binary);
            }
        }
    }
}

void hd_binaries_destroy(struct hd_binaries *binaries)
{
    if (!binaries)
        return;
    destroy_where(binaries, true);
    hd_interner_deinit(&binaries->paths);
    free(binaries->by_path.at);
    free(binaries);
}

void hd_binaries_trim(struct hd_binaries *binaries)
{
    size_t unused = 0;
    HD_EACH(first, binaries->by_path)
        for (const struct hd_binary *binary = *first; binary; binary = binary->next_with_path)
            unused += !binary->users;
    if (unused > MOST_UNUSED)
        destroy_where(binaries, false);
}

bool hd_binary_open(const struct hd_binary *binary, struct hd_elf_file *file)
{
    return binary->image.size ? hd_elf_open_bytes(file, binary->image)
                              : binary->fd >= 0 && hd_elf_open_fd(file, binary->fd);
}

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_dev == b->st_dev && a->st_size == b->st_size &&
           hd_nanoseconds(a->st_mtim) == hd_nanoseconds(b->st_mtim);
}

static bool is_mapped_file(const struct hd_binary *binary, const struct hd_mapping_report *report)
{
    if (report->build_id.size)
        return hd_build_id_equal(&binary->build_id, &report->build_id);
    // Inode numbers are reused, and overlay file systems report other ones than the mapping's.
    const int64_t mapped_at = hd_clock_read(CLOCK_REALTIME) - report->age;
    if (binary->status.st_ino == report->inode)
        return hd_nanoseconds(binary->status.st_mtim) <= mapped_at ||
               hd_nanoseconds(binary->status.st_ctim) <= mapped_at ||
               hd_nanoseconds(binary->status.st_ctim) >
                   mapped_at + report->age; // A file server's clock is ahead.
    return !hd_ends_with(report->path, HD_DELETED_SUFFIX) &&
           hd_nanoseconds(binary->status.st_ctim) <= mapped_at;
}

static bool load_code(struct hd_binary *binary)
{
    struct hd_elf_file file;
    if (!hd_binary_open(binary, &file) || !hd_code_file_init(&binary->code, file))
        return false;
    binary->build_id = hd_elf_build_id(binary->code.file.elf);
    return true;
}

static const char *try_file(struct hd_binary *binary, const char *path,
                            const struct hd_mapping_report *report, bool must_prove)
{
    binary->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (binary->fd < 0 || fstat(binary->fd, &binary->status) != 0)
        return errno == ENOENT   ? "it has been deleted"
               : errno == EACCES ? "reading it is not permitted"
                                 : "it cannot be opened";
    const char *fault = NULL;
    if (!S_ISREG(binary->status.st_mode) || !load_code(binary))
        fault = "it is not an ELF file for this machine";
    else if (!is_mapped_file(binary, report) ||
             (must_prove && !report->build_id.size && binary->status.st_ino != report->inode))
        fault = "it has been replaced";
    if (fault) {
        hd_code_file_deinit(&binary->code);
        hd_close_at(&binary->fd);
    }
    return fault;
}

static void open_file(struct hd_binary *binary, const struct hd_mapping_report *report)
{
    binary->fault = try_file(binary, binary->path, report, false);
    // While the process lives, the kernel has other ways to the file.
    char others[3][4200];
    snprintf(others[0], sizeof *others, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, report->pid,
             report->start, report->end);
    snprintf(others[1], sizeof *others, "/proc/%d/exe", report->pid);
    snprintf(others[2], sizeof *others, "/proc/%d/root%s", report->pid, binary->path);
    for (size_t i = 0; binary->fault && i < HD_COUNT(others); i++)
        if (!try_file(binary, others[i], report, true))
            binary->fault = NULL;
}

void hd_binary_open_vdso(struct hd_binary *binary)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (header)
        binary->image = (struct hd_bytes){
            (const char *)header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize};
    if (!load_code(binary))
        binary->fault = "it cannot be read";
}

static struct hd_binary *find_open(struct hd_binary *binary, const struct hd_mapping_report *report)
{
    struct stat now;
    const bool exists = binary && !report->build_id.size && stat(binary->path, &now) == 0;
    for (; binary; binary = binary->next_with_path) {
        if (binary->fault)
            continue;
        // A file that we hold open keeps its inode number, but may have been written over.
        const bool overwritten =
            exists && now.st_ino == binary->status.st_ino && !same_file(&now, &binary->status);
        const bool identified = report->build_id.size || binary->status.st_ino == report->inode ||
                                (exists && same_file(&now, &binary->status));
        if (binary->image.size || (identified && !overwritten && is_mapped_file(binary, report)))
            return binary;
    }
    return NULL;
}

struct hd_binary *hd_binary_create(struct hd_bytes path)
{
    struct hd_binary *binary = hd_allocate(1, sizeof *binary);
    if (!binary)
        return NULL;
    *binary = (struct hd_binary){.path = hd_copy_text(path.data, path.size), .fd = -1};
    if (!binary->path || !HD_DICT_INIT(binary->sites, function_start)) {
        hd_binary_destroy(binary);
        return NULL;
    }
    return binary;
}

static struct hd_binary *add_binary(struct hd_binary **first, struct hd_bytes path,
                                    const struct hd_mapping_report *report)
{
    struct hd_binary *binary = hd_binary_create(path);
    if (!binary)
        return NULL;
    if (binary->path[0] == '/')
        open_file(binary, report);
    else
        hd_binary_open_vdso(binary);
    hd_elf_release_pages(binary->code.file.elf); // Most are never looked at again.
    if (binary->fault)
        binary->build_id = report->build_id;
    for (struct hd_binary *same = *first; binary->fault && same; same = same->next_with_path) {
        if (same->fault == binary->fault && hd_build_id_equal(&same->build_id, &binary->build_id)) {
            hd_binary_destroy(binary);
            return same;
        }
    }
    binary->next_with_path = *first;
    return *first = binary;
}

struct hd_binary *hd_binary_for(struct hd_binaries *binaries,
                                const struct hd_mapping_report *report)
{
    const bool is_file = report->path[0] == '/' && !hd_starts_with(report->path, "//anon") &&
                         !hd_starts_with(report->path, "/dev/zero");
    if (!is_file && strcmp(report->path, "[vdso]") != 0)
        return NULL;
    struct hd_bytes path = hd_bytes_of(report->path);
    if (hd_ends_with(report->path, HD_DELETED_SUFFIX))
        path.size -= strlen(HD_DELETED_SUFFIX);
    const uint32_t id = hd_intern(&binaries->paths, path);
    while (binaries->by_path.count <= id)
        if (!HD_PUSH(binaries->by_path, NULL))
            return NULL;
    struct hd_binary *known = find_open(binaries->by_path.at[id], report);
    if (!known && (known = add_binary(&binaries->by_path.at[id], path, report))) {
        known->is_probe = hd_starts_with(hd_base_name(known->path), "libheddle") ||
                          strstr(known->path, "/heddle/caliper/libcaliper");
        known->is_overhead = hd_ends_with(known->path, "/libheddle-resources.so");
        known->is_wrapper = known->is_overhead || hd_ends_with(known->path, "/libheddle-mpi.so");
    }
    return known;
}

static void describe_site(struct hd_code_file *code, struct hd_site *site)
{
    enum {
        LONGEST_ENTRY_CODE = 128,  // The dynamic linker's has no table, and calls all constructors.
        LONGEST_UNTABLED_TAIL = 8, // clone ends its table just before the system call.
    };
    struct hd_frame_entry entry;
    if (hd_code_find_entry(code, site->address, &entry)) {
        site->function_start = entry.start;
        site->rule = hd_rule_for(&entry, site->address);
    } else {
        const uint64_t gap = site->function_start = hd_code_gap_start(code, site->address);
        if (code->entry_point && code->entry_point >= gap &&
            site->address - code->entry_point < LONGEST_ENTRY_CODE) {
            site->function_start = code->entry_point;
            site->rule.kind = HD_RULE_ROOT;
        } else if (site->address - gap < LONGEST_UNTABLED_TAIL &&
                   hd_code_follows_system_call(code, site->address) &&
                   hd_code_find_entry(code, gap - 1, &entry)) {
            site->function_start = entry.start;
            site->is_in_clone = true;
        }
    }
    uint64_t target;
    site->precedes_trampoline = hd_code_find_entry(code, site->address + 1, &entry) &&
                                entry.start == site->address + 1 &&
                                !hd_code_follows_call(code, site->address + 1, &target);
    site->is_known = true;
}

struct hd_site *hd_site_at(struct hd_binary *binary, uint64_t address)
{
    struct hd_site *site = hd_dict_entry(&binary->sites.dict, &address);
    if (!site->is_known)
        describe_site(&binary->code, site);
    return site;
}
