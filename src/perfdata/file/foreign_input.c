#include "perfdata/file/foreign_input.h"

#include "base/memory.h"

#include <ctype.h>

#define SIGNATURE(bytes) (bytes), sizeof(bytes) - 1

static const struct {
    const char *bytes;
    size_t size;
    const char *explanation;
} signatures[] = {
    {SIGNATURE("SQLite format 3"),
     "a SQLite database. Name the recording first and the database after -o"},
    {SIGNATURE("\177ELF"), "an ELF binary. Record it first: `perf record -g PROGRAM`"},
    {SIGNATURE("\027\010Dtracing"),
     "a trace-cmd file. Record the tracepoints with `perf record -e`"},
    {SIGNATURE("DTiJ"), "a jitdump file. Name the recording; its jitdump is found from there"},
    {SIGNATURE("\0\0\0\0\0\0\0\0"),
     "zeros where the header should be. Its recorder may never have started"},
};

static bool is_text(struct span start)
{
    // Windows shells save text as UTF-16.
    if (start.size >= 2 && start.bytes[0] == 0xff && start.bytes[1] == 0xfe)
        return true;
    for (size_t i = 0; i < start.size; i++)
        if (start.bytes[i] < ' ' && !isspace(start.bytes[i]))
            return false;
    return true;
}

struct error *foreign_input_error(struct span start)
{
    start.size = MIN_OF(start.size, 512);
    if (!start.size)
        return error_new("empty: nothing was recorded. See what `perf record` printed");
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (start.size >= signatures[i].size &&
            memcmp(start.bytes, signatures[i].bytes, signatures[i].size) == 0)
            return error_new("not a perf recording but %s", signatures[i].explanation);
    if (start.size < 8 && memcmp(start.bytes, "PERFILE2", start.size) == 0)
        return error_new("cut short within its header, after %zu bytes", start.size);
    if (is_text(start))
        return error_new("not a perf recording but text, such as `perf script` prints. Name the"
                         " perf.data file that `perf record` wrote");
    return error_new("not a perf recording: it does not start with PERFILE2, and is no tar, zip, "
                     "gzip, xz, bzip2, zstd or lz4 file");
}
