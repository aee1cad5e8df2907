// Builders that write into spools.
#include "base/file.h"
#include "import/importer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static int make_spool(void)
{
    enum { CLOSES_ON_EXEC = 1 };
    const int fd = (int)syscall(SYS_memfd_create, "heddle-import", CLOSES_ON_EXEC);
    FILE *file = fd < 0 ? tmpfile() : NULL; // Before Linux 3.17.
    if (!file)
        return fd;
    const int copy = fcntl(fileno(file), F_DUPFD_CLOEXEC, 0);
    fclose(file);
    return copy;
}

struct hd_draft hd_begin_draft(struct hd_import *import, size_t worker,
                               struct hd_file_header header)
{
    int *spool = &import->spools.at[worker];
    *spool = *spool < 0 ? make_spool() : *spool;
    const off_t start = *spool < 0 ? -1 : lseek(*spool, 0, SEEK_END);
    struct hd_draft draft = {start < 0 ? NULL : hd_builder_create(*spool, header, UINT64_MAX),
                             {NULL, *spool, start, start},
                             0};
    if (draft.builder)
        hd_builder_set_haste(draft.builder,
                             import->recorded_command ? HD_HASTE_NONE : HD_HASTE_GREAT);
    else
        draft.failure = errno ? errno : ENOMEM;
    return draft;
}

void hd_end_draft(struct hd_draft *draft, int64_t end)
{
    if (!draft->builder)
        return;
    hd_builder_flush(draft->builder, end);
    hd_builder_finish(draft->builder);
    draft->failure = hd_builder_failure(draft->builder);
    draft->image.end = lseek(draft->image.spool, 0, SEEK_END);
    hd_builder_destroy(HD_MOVE(draft->builder));
}

void hd_add_image(struct hd_import *import, const struct hd_draft *draft, const char *name)
{
    if (draft->failure) {
        hd_run_problem(&import->notes, "unreadable", HD_ERROR, name, HD_NO_OFFSET,
                       "cannot be converted: %s", strerror(draft->failure));
        return;
    }
    struct hd_image image = draft->image;
    image.name = hd_copy_text(name, strlen(name));
    if (image.name && !HD_PUSH(import->images, image))
        free(image.name);
}
