#include "symbolize/kernel/kallsyms.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void search(struct span text, const char *module)
{
    struct kallsyms table;
    kallsyms_init(&table, text, module);
    uint64_t reference = kallsyms_address_of(&table, "_text");
    uint64_t first = kallsyms_first_code_address(&table);
    const uint64_t addresses[] = {0, reference, first, first + 0x20, first + 0x3000, UINT64_MAX};
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        struct text_range name = kallsyms_find(&table, addresses[i]);
        assert(!memchr(name.next, '\n', text_range_length(name)));
        assert(kallsyms_namesake_number(&table, name) <= table.lines.count);
        assert(addresses[i] >= first || name.next == name.end);
    }
    kallsyms_deinit(&table);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    search((struct span){data, size}, NULL);
    search((struct span){data, size}, "xfs");
    return 0;
}
