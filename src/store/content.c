#include "store/content.h"

#include "base/bytes.h"
#include "store/format.h"

bool hd_is_text(struct hd_bytes start)
{
    size_t controls = 0;
    for (size_t i = 0; i < start.size; i++)
        controls += (uint8_t)start.data[i] < ' ' && !hd_is_space(start.data[i]);
    return controls <= start.size / 100 + (start.size > 16);
}

const char *hd_guess_content(struct hd_bytes start)
{
    static const struct {
        const char *magic, *name;
    } kinds[] = {
        {"\177ELF", "a program; --binary takes one whose addresses are to be named"},
        {"\x1f\x8b", "gzip data"},
        {"\x28\xb5\x2f\xfd", "zstd data"},
        {"\xfd"
         "7zXZ",
         "xz data, which `xz -dc` unpacks"},
        {"BZh", "bzip2 data, which `bzip2 -dc` unpacks"},
        {"PK\3\4", "a zip archive"},
        {"2ELIFREP", "perf.data of a big-endian machine; `perf script` turns it into text"},
        {HD_FILE_MAGIC, "a heddle run, which must be a plain file"},
        {"SQLite format 3", "an SQLite database"},
        {"\x89PNG", "a picture"},
        {"%PDF", "a PDF document"},
        {"\xff\xfe", "UTF-16 text, which `iconv -f utf-16` converts"},
        {"\xfe\xff", "UTF-16 text, which `iconv -f utf-16` converts"},
        {"<", "XML or HTML"},
        {"{", "JSON of another kind"},
        {"[", "JSON of another kind"},
    };
    for (size_t i = 0; i < HD_COUNT(kinds); i++)
        if (hd_begins(start, kinds[i].magic))
            return kinds[i].name;
    size_t zeros = 0;
    while (zeros < start.size && !start.data[zeros])
        zeros++;
    return zeros == start.size ? "nothing but zeros" : hd_is_text(start) ? "text" : "binary data";
}
