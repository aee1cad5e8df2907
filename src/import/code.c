#include "import/code.h"

#include "base/file.h"
#include "symbols/symbolizer.h"

#include <errno.h>
#include <fcntl.h>

struct hd_foreign_binary {
    struct hd_binary *binary;
    struct hd_found_binary found;
    bool has_been_used;
};

/** The file stays mapped but not open: a profile may name more than we may have descriptors. */
static bool open_mapped(struct hd_elf_file *file, const char *path)
{
    HD_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || !hd_elf_open_fd(file, fd))
        return false;
    elf_cntl(file->elf, ELF_C_FDREAD);
    return true;
}

static void open_binary(struct hd_intake *intake, struct hd_foreign_binary *foreign,
                        const struct hd_wanted_binary *wanted)
{
    struct hd_binary *binary = foreign->binary;
    struct hd_elf_file file;
    if (strcmp(wanted->path, "[vdso]") == 0) {
        hd_binary_open_vdso(binary);
        foreign->found.is_checked =
            hd_is_same_build(wanted->build_id, hd_build_id_text(&binary->build_id).text);
        if (!foreign->found.is_checked) {
            hd_code_file_deinit(&binary->code);
            binary->fault = "it is another kernel's";
        }
        return;
    }
    foreign->found = hd_find_binary(&intake->import->options.binaries, wanted);
    if (!foreign->found.path)
        binary->fault = foreign->found.fault;
    else if (!open_mapped(&file, foreign->found.path) || !hd_code_file_init(&binary->code, file))
        binary->fault = "the file is for another kind of machine";
}

/** libelf and libdw go on without what they could not allocate, and only errno tells. */
static void tell_lack_of_memory(struct hd_intake *intake, const struct hd_binary *binary)
{
    if (errno == ENOMEM)
        hd_flaw(intake, "unreadable_binary", HD_NOTE, HD_NO_OFFSET,
                "code in %.400s may lack names or lines, because memory ran out", binary->path);
}

struct hd_binary *hd_foreign_binary(struct hd_intake *intake, const struct hd_wanted_binary *wanted)
{
    if (hd_starts_with(wanted->path, "//anon") || hd_starts_with(wanted->path, "/dev/zero"))
        return NULL;
    const uint32_t module =
        hd_intake_module(intake, hd_bytes_of(wanted->path), hd_bytes_of(wanted->build_id));
    while (intake->binaries.count <= module)
        if (!HD_PUSH(intake->binaries, NULL))
            return NULL;
    struct hd_foreign_binary **known = &intake->binaries.at[module];
    if (module && !*known && (*known = hd_allocate(1, sizeof **known)) &&
        ((*known)->binary = hd_binary_create(hd_bytes_of(wanted->path)))) {
        (*known)->binary->module = module;
        errno = 0;
        open_binary(intake, *known, wanted);
        tell_lack_of_memory(intake, (*known)->binary);
    }
    return *known ? (*known)->binary : NULL;
}

static void begin_use(struct hd_intake *intake, struct hd_foreign_binary *foreign)
{
    struct hd_binary *binary = foreign->binary;
    struct hd_elf_file file;
    foreign->has_been_used = true;
    if (binary->fault) {
        hd_flaw(intake, "unreadable_binary", HD_NOTE, HD_NO_OFFSET,
                "code in %.400s has no names, because %s%s", binary->path, binary->fault,
                *binary->path == '[' ? "" : "; --binary takes the right file, or its folder");
        return;
    }
    const char *path = foreign->found.path ? foreign->found.path : binary->path;
    if (!foreign->found.is_checked)
        hd_flaw(intake, "unchecked_binary", HD_NOTE, HD_NO_OFFSET,
                "names come from %.400s, and the profile has no build id to check that it is the "
                "same build",
                path);
    if (binary->image.size ? hd_binary_open(binary, &file) : open_mapped(&file, path))
        binary->symbolizer = hd_symbolizer_create(file, path, false);
}

size_t hd_name_foreign_code(struct hd_intake *intake, struct hd_binary *binary, uint64_t address,
                            struct hd_frame *frames, uint32_t *names)
{
    errno = 0;
    if (!intake->binaries.at[binary->module]->has_been_used)
        begin_use(intake, intake->binaries.at[binary->module]);
    HD_AUTO(hd_named_frames_deinit) hd_named_frames named = {0};
    if (binary->symbolizer)
        named =
            hd_symbolize(binary->symbolizer, address, hd_site_at(binary, address)->function_start);
    tell_lack_of_memory(intake, binary);
    const size_t count = HD_MIN(HD_MAX(named.count, 1), HD_MOST_FRAMES);
    for (size_t i = 0; i < count; i++) {
        const struct hd_named_frame frame = named.count ? named.at[i] : (struct hd_named_frame){0};
        frames[i] = (struct hd_frame){hd_intake_function(intake, hd_bytes_of(frame.name),
                                                         hd_bytes_of(frame.system_name),
                                                         hd_bytes_of(frame.file), binary->module),
                                      frame.line};
        names[i] = hd_builder_string(intake->builder, hd_bytes_of(frame.name));
    }
    return count;
}

uint32_t hd_locate_foreign_code(struct hd_intake *intake, struct hd_binary *binary,
                                uint64_t address)
{
    uint32_t location = hd_site_at(binary, address)->location;
    if (location)
        return location;
    struct hd_frame frames[HD_MOST_FRAMES];
    uint32_t names[HD_MOST_FRAMES];
    const size_t count = hd_name_foreign_code(intake, binary, address, frames, names);
    location =
        hd_builder_add_framed_location(intake->builder, binary->module, address, frames, count);
    return hd_site_at(binary, address)->location = location;
}

void hd_close_foreign_binaries(struct hd_intake *intake)
{
    HD_EACH(foreign, intake->binaries) {
        if (*foreign && (*foreign)->binary) {
            hd_binary_destroy((*foreign)->binary);
            free((*foreign)->found.path);
        }
        free(*foreign);
    }
    free(intake->binaries.at);
}
