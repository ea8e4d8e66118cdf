#include "symbolize/perf_map_probe.h"

#include "symbolize/jit/jit_file.h"
#include "symbolize/jit/perf_map.h"

void perf_map_probe_read(struct perf_map_probe *probe, const struct search_options *search,
                         const struct dso_origin *origin, struct dso_identity identity)
{
    if (probe->has_looked && origin->ended_at_ns)
        return;
    SCOPED(jit_file_close) struct jit_file file;
    jit_file_open_perf_map(&file, search, origin, identity);
    probe->has_looked = true;
    probe->exists |= file.path != NULL;
    struct text_range rest = text_range_of(file.mapping.content);
    size_t size = text_range_length(rest);
    if (size <= probe->read_size)
        return;
    for (rest.next += probe->read_size; rest.next < rest.end;) {
        probe->read_size = size - text_range_length(rest); // the last line may still grow
        struct text_range line = take_line(&rest);
        uint64_t start, code_size;
        if (!perf_map_take_range(&line, &start, &code_size) || !code_size)
            continue;
        bool is_python = text_range_length(line) > 4 && memcmp(line.next, "py::", 4) == 0;
        range_map_put(&probe->listed, address_range_of(start, code_size, is_python), NULL, NULL);
    }
}

void perf_map_probe_deinit(struct perf_map_probe *probe)
{
    range_map_deinit(&probe->listed);
}
