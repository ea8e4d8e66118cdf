#include "base/arena.h"
#include "elf/symbol_table.h"
#include "symbolize/function_name.h"
#include "symbolize/symbolizer.h"
#include "symbolize/work_pool.h"

#include <setjmp.h>
#include <stdatomic.h>
#include <unistd.h>

#include <cmocka.h>

static void assert_name(const char *symbol, const char *expected)
{
    SCOPED(buffer_deinit) struct buffer name = {0};
    function_name_append(&name, symbol);
    assert_string_equal(buffer_text(&name), expected);
}

static void names_are_demangled_and_plain(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", ""},
        {"main", "main"},
        {"parse.part.0", "parse"},
        {"parse.constprop.12.isra.0.cold", "parse"},
        {"parse.llvm.1234567", "parse"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"strlen@plt", "strlen@plt"},
        {"main._omp_fn.0", "main._omp_fn.0"},
        {"runtime.memmove.abi0", "runtime.memmove"},
        {"_ZN2ns3Box3getEi.cold", "ns::Box::get"},
        {"_ZNK2ns3Box3getEv@plt", "ns::Box::get@plt"},
        {"_Z3maxIiET_S0_S0_", "max<int>"},
        {"_ZN12_GLOBAL__N_14stepEv", "(anonymous namespace)::step"},
        {"_ZZ4mainENKUliE_clEi", "main::{lambda(int)#1}::operator()"},
        {"_ZN4core3fmt5write17h0123456789abcdefE.llvm.42", "core::fmt::write"},
        {"_ZN33_$LT$a..B$u20$as$u20$a..Trait$GT$3run17h0123456789abcdefE",
         "<a::B as a::Trait>::run"},
        {"_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar"},
        {"_D3app5Point4moveMFiiZv", "app.Point.move"},
        {"_D3app5Point3sumMxFZi", "app.Point.sum"},
        {"_D3app__T3maxTiZQhFiiZi", "app.max!(int).max"},
        {"_Znot_mangled", "_Znot_mangled"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_name(cases[i][0], cases[i][1]);
}

static void long_symbols_are_demangled(void **state)
{
    (void)state;
    SCOPED(buffer_deinit) struct buffer symbol = {0};
    SCOPED(buffer_deinit) struct buffer name = {0};
    buffer_append_text(&symbol, "_ZN");
    for (int i = 0; i < 900; i++) {
        buffer_append_text(&symbol, "4deep");
        buffer_append_text(&name, i ? "::deep" : "deep");
    }
    buffer_append_text(&symbol, "Ev");
    assert_name(buffer_text(&symbol), buffer_text(&name));
}

// Each template argument holds the one before it twice.
static void a_symbol_that_explodes_stays_raw(void **state)
{
    (void)state;
    SCOPED(buffer_deinit) struct buffer symbol = {0};
    buffer_append_text(&symbol, "_Z1fI1PIiiE");
    for (const char *number = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *number; number++)
        buffer_printf(&symbol, "S0_IS%c_S%c_E", *number, *number);
    buffer_append_text(&symbol, "Evv");
    assert_name(buffer_text(&symbol), buffer_text(&symbol));
}

static const char *name_at(const struct symbol_table *table, uint64_t address)
{
    const struct symbol *symbol = symbol_table_find(table, address);
    return symbol ? symbol->name : "none";
}

static void symbols_are_chosen_and_bounded(void **state)
{
    (void)state;
    static const struct symbol symbols[] = {
        {0x300, 0x400, "last_label", STB_LOCAL, true, 0},
        {0x100, 0x140, "weak_but_long", STB_WEAK, false, 0},
        {0x100, 0x140, "__reserved", STB_GLOBAL, false, 0},
        {0x100, 0x140, "cfree@V1", STB_GLOBAL, false, 0},
        {0x100, 0x140, "free", STB_GLOBAL, false, 0},
        {0x100, 0x140, "local_but_long", STB_LOCAL, false, 0},
        {0x100, 0x400, "unsized_alias", STB_GLOBAL, true, 0},
        {0x110, 0x120, "nested", STB_LOCAL, false, 0},
        {0x130, 0x400, "label_inside", STB_LOCAL, true, 0},
        {0x200, 0x400, "label", STB_LOCAL, true, 0},
    };
    SCOPED(symbol_table_deinit) struct symbol_table table = {0};
    for (size_t i = 0; i < COUNT_OF(symbols); i++)
        symbol_table_add(&table, symbols[i]);
    symbol_table_finish(&table);
    assert_string_equal(name_at(&table, 0xff), "none");
    assert_string_equal(name_at(&table, 0x100), "free");
    assert_string_equal(name_at(&table, 0x11f), "nested");
    assert_string_equal(name_at(&table, 0x13f), "free");
    assert_string_equal(name_at(&table, 0x140), "none");
    assert_string_equal(name_at(&table, 0x2ff), "label");
    assert_string_equal(name_at(&table, 0x3ff), "last_label");
    assert_string_equal(name_at(&table, 0x400), "none");
}

static const struct range *find_by_scanning(const struct range *ranges, size_t count,
                                            uint64_t address)
{
    const struct range *best = NULL;
    for (const struct range *range = ranges; range < ranges + count; range++)
        if (range->start <= address && address < range->end &&
            (!best || range->start > best->start ||
             (range->start == best->start && range->end < best->end)))
            best = range;
    return best;
}

static void the_range_index_agrees_with_a_scan(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (int round = 0; round < 300; round++) {
        struct range ranges[30];
        SCOPED(range_index_deinit) struct range_index index = {0};
        for (uint32_t i = 0; i < COUNT_OF(ranges); i++) {
            uint64_t start = (uint64_t)(rand_r(&seed) % 100);
            ranges[i] =
                (struct range){start, start + (uint64_t)(rand_r(&seed) % (round + 1)), i, 0};
            range_index_add(&index, ranges[i].start, ranges[i].end, i);
        }
        range_index_finish(&index);
        for (uint64_t address = 0; address < 400; address++) {
            const struct range *found = range_index_find(&index, address);
            const struct range *expected = find_by_scanning(ranges, COUNT_OF(ranges), address);
            assert_int_equal(found ? found->value + 1 : 0, expected ? expected->value + 1 : 0);
        }
    }
}

struct read_stats {
    struct work_pool *pool;
    atomic_size_t sum;
};

static void add_index(void *context, size_t index)
{
    ((struct read_stats *)context)->sum += index;
}

static void add_up_to_ten(void *context)
{
    work_pool_run_all(((struct read_stats *)context)->pool, add_index, context, 11);
}

static void tasks_can_spread_their_work(void **state)
{
    (void)state;
    for (unsigned threads = 1; threads <= 4; threads++) {
        struct read_stats stats = {.pool = work_pool_new(threads)};
        for (int i = 0; i < 100; i++)
            work_pool_submit(stats.pool, add_up_to_ten, &stats);
        work_pool_free(stats.pool);
        assert_int_equal(stats.sum, 100 * 55);
    }
}

static const char *name_through(struct symbolizer *symbolizer, const struct dso_identity *identity,
                                uint64_t file_offset, struct arena *names)
{
    struct lookup lookup = {.symbols =
                                dso_symbols_open(symbolizer, &(struct dso_origin){0}, identity),
                            .file_offset = file_offset};
    symbolizer_resolve(symbolizer, &lookup, 1);
    uint32_t count = lookup.result.frame_count;
    const char *name = count ? arena_strdup(names, lookup.result.frames[count - 1].name) : "none";
    dso_symbols_close(lookup.symbols);
    return name;
}

// Once the file is gone, only what was kept of it can name anything.
static void assert_name_after_deletion(size_t budget, const char *expected)
{
    char path[] = "/tmp/perf2db-test-XXXXXX";
    struct elf_file *self = NULL;
    assert_null(elf_file_open(&self, "/proc/self/exe"));
    int descriptor = mkstemp(path);
    assert_int_equal(write(descriptor, self->image.bytes, self->image.size), self->image.size);
    close(descriptor);
    uint64_t address = 0;
    assert_true(elf_symbol_address(self, "main", &address));
    const struct elf_section *text = elf_file_code_section(self, address);
    uint64_t offset = address - text->address + text->offset;

    SCOPED(arena_deinit) struct arena names = {0};
    struct dso_identity identity = {.path = path, .build_id = self->build_id};
    struct symbolizer *symbolizer = symbolizer_new(&(struct symbolizer_options){
        .search.buildid_dir = path, .thread_count = 2, .memory_budget = budget});
    const char *before = name_through(symbolizer, &identity, offset, &names);
    unlink(path);
    assert_string_equal(before, "main");
    assert_string_equal(name_through(symbolizer, &identity, offset + 1, &names), expected);
    symbolizer_free(symbolizer);
    elf_file_close(self);
}

static void a_binary_is_read_once_within_the_budget(void **state)
{
    (void)state;
    assert_name_after_deletion(1 << 30, "main");
    assert_name_after_deletion(1 << 10, "none");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_demangled_and_plain),
        cmocka_unit_test(long_symbols_are_demangled),
        cmocka_unit_test(a_symbol_that_explodes_stays_raw),
        cmocka_unit_test(symbols_are_chosen_and_bounded),
        cmocka_unit_test(the_range_index_agrees_with_a_scan),
        cmocka_unit_test(tasks_can_spread_their_work),
        cmocka_unit_test(a_binary_is_read_once_within_the_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
