#include "symbols/debug_file.h"

#include "base/file.h"

#include <elfutils/libdwelf.h>
#include <zlib.h>

struct wanted {
    struct hd_build_id build_id;
    const char *link, *folder;
    GElf_Word link_checksum;
};

static bool matches(Elf *candidate, const struct wanted *wanted)
{
    GElf_Shdr header;
    if (!hd_elf_section(candidate, ".debug_info", &header) &&
        !hd_elf_section(candidate, ".symtab", &header))
        return false;
    const struct hd_build_id id = hd_elf_build_id(candidate);
    if (id.size && wanted->build_id.size)
        return hd_build_id_equal(&id, &wanted->build_id);
    size_t size;
    const Bytef *bytes = (const Bytef *)elf_rawfile(candidate, &size);
    uLong checksum = 0;
    for (size_t done = 0; bytes && done < size; done += 1 << 30)
        checksum = crc32(checksum, bytes + done, HD_MIN(size - done, 1u << 30));
    return wanted->link && checksum == wanted->link_checksum;
}

/** Frees `path`. */
static bool try_path(struct hd_elf_file *debug, const struct wanted *wanted, char *path)
{
    const bool found = path && hd_elf_open_path(debug, path) && matches(debug->elf, wanted);
    if (!found)
        hd_elf_close(debug);
    free(path);
    return found;
}

static bool try_root(struct hd_elf_file *debug, const struct wanted *wanted, const char *root)
{
    const struct hd_build_id_text id = hd_build_id_text(&wanted->build_id);
    if (wanted->build_id.size > 1 &&
        try_path(debug, wanted,
                 hd_format("%s/.build-id/%.2s/%s.debug", root, id.text, id.text + 2)))
        return true;
    return wanted->link &&
           (try_path(debug, wanted, hd_format("%s/%s/%s", root, wanted->folder, wanted->link)) ||
            try_path(debug, wanted, hd_format("%s/%s", root, wanted->link)));
}

enum hd_debug_origin hd_open_debug_file(struct hd_elf_file *debug, Elf *elf, const char *path)
{
    *debug = (struct hd_elf_file){0};
    const char *extra_roots = getenv(HD_DEBUG_PATH_VARIABLE);
    HD_AUTO_FREE char *roots = hd_format("%s", extra_roots ? extra_roots : "");
    HD_AUTO_FREE char *folder = hd_copy_text(path, hd_base_name(path) - path);
    if (!roots || !folder)
        return HD_NO_DEBUG_FILE;
    struct wanted wanted = {.build_id = hd_elf_build_id(elf), .folder = folder};
    wanted.link = dwelf_elf_gnu_debuglink(elf, &wanted.link_checksum);

    char *rest;
    for (const char *root = strtok_r(roots, ":", &rest); root; root = strtok_r(NULL, ":", &rest))
        if (try_root(debug, &wanted, root))
            return HD_USERS_DEBUG_FILE;
    if (try_root(debug, &wanted, "/usr/lib/debug"))
        return HD_SYSTEMS_DEBUG_FILE;
    const bool is_beside =
        wanted.link && (try_path(debug, &wanted, hd_format("%s.debug/%s", folder, wanted.link)) ||
                        try_path(debug, &wanted, hd_format("%s%s", folder, wanted.link)));
    return is_beside ? HD_USERS_DEBUG_FILE : HD_NO_DEBUG_FILE;
}
