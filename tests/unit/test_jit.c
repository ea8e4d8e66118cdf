#include "base/buffer.h"
#include "base/hash_map.h"
#include "symbolize/jit/jit_name.h"
#include "symbolize/jit/perf_map.h"

#include <setjmp.h>
#include <stdio.h>

#include <cmocka.h>

static void assert_text(struct text_range text, const char *expected)
{
    char *copy = xstrndup(text.next ? text.next : "", text_range_length(text));
    assert_string_equal(copy, expected);
    free(copy);
}

static void test_runtimes_names(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"JS:*fib /app/main.js:1:13", "fib", "/app/main.js"},
        {"JS:^fib /app/main.js:1:13", "fib", "/app/main.js"},
        {"JS:o*'fib /app/main.js:1:13", "fib", "/app/main.js"},
        {"JS:open /app/main.js:1:13", "open", "/app/main.js"},
        {"LazyCompile:~get size /my app/a.js:7", "get size", "/my app/a.js"},
        {"JS:~get size node:internal/fs:7:1", "get size", "node:internal/fs"},
        {"JS:+ /app/main.js:3:74", "(anonymous main.js:3:74)", "/app/main.js"},
        {"JS:sum-3-liftoff", "sum-3", ""},
        {"JS:sum-3-turbofan", "sum-3", ""},
        {"py::Parser.run:/app/a:b.py", "Parser.run", "/app/a:b.py"},
        {"py::<module>:/app/main.py", "<module> (main.py)", "/app/main.py"},
        {"double[] pkg.Main.sum(int, java.lang.String)", "pkg.Main.sum", ""},
        {"void pkg.Main.<init>()", "pkg.Main.<init>", ""},
        {"void Main$$Lambda$1/0x0000000800c01000.run()", "Main$$Lambda$1.run", ""},
        {"Lpkg/Main;sum(ILjava/lang/String;)[D", "pkg.Main.sum", ""},
        {"Lpkg/Main;::sum", "pkg.Main.sum", ""},
        {"instance void [App] Space.Type::Run(int32)[QuickJitted]", "Space.Type::Run", ""},
        {"JS:*GET /users /app/main.js:1:13", "GET /users", "/app/main.js"},
        {"JS:*GET /users file:///app/main.mjs:1:13", "GET /users", "file:///app/main.mjs"},
        {"JS:*a /b node:fs:1:13", "a /b", "node:fs"},
        {"JS:~f /my app/v1:2/a.js:1:13", "f", "/my app/v1:2/a.js"},
        {"py::get:users:/app/main.py", "get:users", "/app/main.py"},
        {"py::__init__:<string>", "__init__", "<string>"},
        {"void pkg.T.adds (a) and b(int)", "pkg.T.adds (a) and b", ""},
        {"Lpkg/T;adds (a) and b(I)V", "pkg.T.adds (a) and b", ""},
        {"LMain$$Lambda.0x00007f0800c01000;run()V", "Main$$Lambda.run", ""},
        {"int32[] [A] T`1[X Y]::<Run>b__0(method void *(int32))[PreJIT]", "T`1[X Y]::<Run>b__0",
         ""},
        {"void [App] T::Run()", "T::Run", ""},
        {"[JIT] block in <main>@/gems/3.3@app/a.rb:17", "block in <main>", "/gems/3.3@app/a.rb"},
        {"[JIT] -@@a.rb:2", "-@", "a.rb"},
        {"JIT$Shop::total", "Shop::total", ""},
        {"TRACE-3$leaf$5", "leaf", ""},
        {"julia_push!_2_1234", "push!_2", ""},
        {"jfptr_leaf_14", "jfptr_leaf", ""},
        {"$lists:map/2", "lists:map/2", ""},
        {"lists:map/2-CodeInfoPrologue", "lists:map/2", ""},
        {"JIT$$leave_function", NULL, ""},
        {"ns::f(int)", NULL, ""},
        {"Builtin:ArrayMap", NULL, ""},
        {"RegExp:a b.c(d)", NULL, ""},
        {"I2C/C2I adapters(0xbb)", NULL, ""},
        {"StubRoutines (1)", NULL, ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(buffer_deinit) struct buffer name = {0};
        struct jit_name parts = jit_name_parse(cases[i][0]);
        jit_name_append(&name, &parts);
        assert_int_equal(parts.runtime != RUNTIME_UNKNOWN, cases[i][1] != NULL);
        assert_string_equal(buffer_text(&name), cases[i][1] ? cases[i][1] : cases[i][0]);
        assert_text(parts.file, cases[i][2]);
    }
}

// Every byte at every place of numbers of every length, since eight digits are read at once.
static void test_hex_agrees_with_the_c_library(void **state)
{
    (void)state;
    for (int length = 1; length <= 16; length++)
        for (int place = 0; place < length; place++)
            for (int byte = 0; byte < 256; byte++) {
                char text[32];
                int size = snprintf(text, sizeof text, "%.*s name", length, "9aF1b2C3d4E5f678");
                text[place] = (char)byte;
                if (is_blank((char)byte))
                    continue;
                uint64_t value = 0;
                bool is_hex = strspn(text, "0123456789abcdefABCDEF") == (size_t)length;
                assert_int_equal(take_hex(&(struct text_range){text, text + size}, &value), is_hex);
                assert_int_equal(value, is_hex ? strtoull(text, NULL, 16) : 0);
            }
    const char *too_long = "10000000000000000 name";
    uint64_t value;
    assert_false(take_hex(&(struct text_range){too_long, too_long + strlen(too_long)}, &value));
}

static void test_last_name_of_a_whole_block_may_be_cut(void **state)
{
    (void)state;
    char text[4097];
    snprintf(text, sizeof text, "%-4080s\n2000 10 JS:*cut", "1000 10 whole");
    for (size_t size = 4095; size <= 4096; size++) {
        struct perf_map map;
        perf_map_init(&map, (struct span){(const uint8_t *)text, size});
        bool was_reused;
        assert_text(perf_map_find(&map, 0x1000, &was_reused), "whole");
        assert_text(perf_map_find(&map, 0x2000, &was_reused), size == 4096 ? "" : "JS:*cu");
        perf_map_deinit(&map);
    }
}

static void test_the_last_line_for_an_address_names_it(void **state)
{
    (void)state;
    enum {
        SPACE = 400,
        LINES = 40
    };
    for (uint64_t seed = 1; seed <= 50; seed++) {
        char expected[SPACE + 16][2] = {0};
        bool is_reused[SPACE + 16] = {0};
        SCOPED(buffer_deinit) struct buffer text = {0};
        for (unsigned line = 0; line < LINES; line++) {
            unsigned start = (unsigned)(hash_pair(seed, line) % SPACE);
            unsigned size = (unsigned)(hash_pair(line, seed) % 16);
            buffer_printf(&text, "%x %x %c\n", start, size, 'A' + line);
            for (unsigned i = 0; i < size; i++) {
                is_reused[start + i] = expected[start + i][0];
                expected[start + i][0] = (char)('A' + line);
            }
        }
        struct perf_map map;
        perf_map_init(&map, (struct span){(const uint8_t *)text.bytes, text.size});
        bool was_reused;
        for (size_t address = 0; address < COUNT_OF(expected); address++) {
            assert_text(perf_map_find(&map, address, &was_reused), expected[address]);
            assert_int_equal(was_reused, is_reused[address]);
        }
        perf_map_deinit(&map);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_runtimes_names),
        cmocka_unit_test(test_the_last_line_for_an_address_names_it),
        cmocka_unit_test(test_hex_agrees_with_the_c_library),
        cmocka_unit_test(test_last_name_of_a_whole_block_may_be_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
