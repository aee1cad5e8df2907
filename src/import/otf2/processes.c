// Which locations make a process, and which rank that is.
#include "base/file.h"
#include "base/launcher.h"
#include "import/otf2/archive.h"
#include "store/folder.h"
#include "store/model.h"

#include <ctype.h>
#include <inttypes.h>

char *hd_otf2_path(const struct hd_otf2_archive *archive, uint64_t location, const char *suffix)
{
    return hd_format("%s/%" PRIu64 "%s", archive->stem, location, suffix);
}

static void add_undefined_locations(struct hd_otf2_archive *archive)
{
    HD_AUTO(hd_path_list_deinit) hd_path_list entries = {0};
    // Files that whole definitions do not name are left over from another run.
    if ((archive->definitions.framing.ending == HD_OTF2_WHOLE && !archive->definitions.refusal) ||
        !hd_list_folder(archive->stem, &entries))
        return;
    HD_EACH(path, entries) {
        const char *name = hd_base_name(*path);
        char *end;
        const uint64_t id = strtoull(name, &end, 10);
        if (!isdigit((uint8_t)*name) || strcmp(end, ".evt") != 0 ||
            hd_dict_find(&archive->locations.dict, &id))
            continue;
        struct hd_otf2_location *location = hd_dict_entry(&archive->locations.dict, &id);
        location->name = location->group = HD_OTF2_NO_REFERENCE;
    }
}

/** By its place plus one. */
static uint32_t process_of(struct hd_otf2_archive *archive, const struct hd_otf2_location *location)
{
    struct hd_otf2_location_group *group = HD_OTF2_FIND(archive->location_groups, location->group),
                                  *creator = HD_OTF2_FIND(archive->location_groups, group->creator);
    if (!location->is_defined && archive->dialect != HD_OTF2_STANDARD) // Otter knows one process.
        group = &archive->location_groups.at[archive->location_groups.count - 1];
    else if (group->is_defined && creator->is_defined)
        group = creator;
    const bool is_new =
        !group->process || (!location->is_defined && archive->dialect == HD_OTF2_STANDARD);
    if (is_new &&
        HD_PUSH(archive->processes,
                (struct hd_otf2_process){group->is_defined ? group->name : HD_OTF2_NO_REFERENCE,
                                         .rank = HD_NO_RANK}))
        group->process = archive->processes.count;
    return group->process;
}

static void find_ranks(struct hd_otf2_archive *archive, const uint32_t *process_of_location)
{
    const struct hd_otf2_group world = archive->world;
    for (size_t rank = 0; rank < HD_MIN(world.count, HD_MOST_RANKS); rank++) {
        const uint32_t process = process_of_location[hd_dict_find(
            &archive->locations.dict, &archive->lists.at[world.first + rank])];
        if (process && archive->processes.at[process - 1].rank == HD_NO_RANK)
            archive->processes.at[process - 1].rank = (int64_t)rank;
    }
    for (size_t i = 0; !world.count && archive->processes.count > 1 &&
                       i < HD_MIN(archive->processes.count, HD_MOST_RANKS);
         i++)
        archive->processes.at[i].rank = (int64_t)i;
}

void hd_find_otf2_processes(struct hd_otf2_archive *archive)
{
    add_undefined_locations(archive);
    HD_AUTO_FREE uint32_t *processes = hd_allocate(archive->locations.count, sizeof *processes);
    for (uint32_t id = 1; id < archive->locations.count && !hd_memory_failed(); id++)
        if ((processes[id] = process_of(archive, &archive->locations.at[id])))
            HD_PUSH(archive->processes.at[processes[id] - 1].locations, id);
    if (!hd_memory_failed())
        find_ranks(archive, processes);
}
