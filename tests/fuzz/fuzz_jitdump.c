#include "jit_checks.h"
#include "symbolize/jit/code_index.h"
#include "symbolize/jit/code_layout.h"
#include "unwind/jit_rule.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void look_up(struct code_index *index, const struct code_layout *layout, uint64_t address)
{
    uint64_t offset;
    if (!code_layout_find(layout, address, &offset) || offset & JIT_OFFSET_IS_ADDRESS)
        return;
    assert(offset < index->dump->content.size);
    struct jit_symbol place = code_index_find(index, offset);
    if (place.symbol)
        check_symbol(place.symbol);
    assert(!place.line.file || strlen(place.line.file) < index->dump->content.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct jit_dump dump;
    if (!jit_dump_init(&dump, (struct span){data, size}))
        return 0;
    struct code_index index;
    code_index_init(&index, &dump, "/llvm-IR-jit-1/jit-1.dump");
    struct load_index loads = {0};
    struct code_layout timed = {0}, untimed = {0};
    code_layout_apply_all(&untimed, &dump);
    struct jit_record record;
    for (size_t offset = dump.first_record; jit_dump_next(&dump, &offset, &record);) {
        if (record.type != JIT_LOAD && record.type != JIT_MOVE)
            continue;
        code_layout_apply(&timed, &loads, &dump, &record, true);
        look_up(&index, &timed, record.address + record.code_size - 1);
        struct frame_rule rule;
        for (size_t at = 0; record.code_offset && at < MIN_OF(record.code_size, 64U); at++)
            dotnet_rule_read((struct span){data + record.code_offset, record.code_size},
                             &architecture_x86_64, at, &rule);
        look_up(&index, &timed, record.old_address);
        look_up(&index, &untimed, record.address);
    }
    code_layout_deinit(&timed);
    code_layout_deinit(&untimed);
    load_index_deinit(&loads);
    code_index_deinit(&index);
    return 0;
}
