#include "jit_checks.h"
#include "symbolize/jit/perf_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct perf_map map;
    perf_map_init(&map, (struct span){data, size});
    SCOPED(interner_deinit) struct interner symbols = {0};
    for (struct text_range rest = map.text; rest.next < rest.end;) {
        struct text_range line = take_line(&rest);
        uint64_t start, length;
        if (!take_hex(&line, &start) || !take_hex(&line, &length) ||
            memchr(line.next, '\r', text_range_length(line)))
            continue;
        bool was_reused;
        struct text_range name = perf_map_find(&map, start + length / 2, &was_reused);
        assert(name.next < name.end || start + length <= start);
        char *symbol = xstrndup(name.next, text_range_length(name));
        check_symbol(symbol);
        intern_text(&symbols, symbol);
        free(symbol);
    }
    check_namesakes(&symbols);
    perf_map_deinit(&map);
    return 0;
}
