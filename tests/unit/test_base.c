#include "base/interner.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "perfdata/lineage.h"

#include <setjmp.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

static void assert_escaped(void (*append)(struct buffer *, const char *, size_t), const char *text,
                           const char *expected)
{
    SCOPED(buffer_deinit) struct buffer out = {0};
    append(&out, text, strlen(text));
    assert_string_equal(buffer_text(&out), expected);
}

// The cases are the edges of RFC 3629's table.
static void only_valid_utf8_passes(void **state)
{
    (void)state;
    const char *valid = "\x7f\xc2\x80\xe0\xa0\x80\xed\x9f\xbf\xf0\x90\x80\x80\xf4\x8f\xbf\xbf";
    assert_escaped(text_append_utf8, valid, valid);
    assert_escaped(text_append_utf8, "\xc1\xbf", "\\xc1\\xbf");
    assert_escaped(text_append_utf8, "\xe0\x9f\xbf", "\\xe0\\x9f\\xbf");
    assert_escaped(text_append_utf8, "\xed\xa0\x80", "\\xed\\xa0\\x80");
    assert_escaped(text_append_utf8, "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80");
    assert_escaped(text_append_utf8, "x\xe2\x82", "x\\xe2\\x82");
}

static void text_stays_text_in_terminals_and_json(void **state)
{
    (void)state;
    assert_escaped(text_append_printable, "\033[2J\n\xc2\x9b\xc3\xa9",
                   "\\x1b[2J\\x0a\\xc2\\x9b\xc3\xa9");
    assert_escaped(text_append_json, "\"\\</\n\xff", "\"\\\"\\\\\\u003c/\\u000a\\\\xff\"");
}

static void integers_print_as_printf_does(void **state)
{
    (void)state;
    const int64_t values[] = {0, -1, 10, INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        SCOPED(buffer_deinit) struct buffer ours = {0};
        SCOPED(buffer_deinit) struct buffer theirs = {0};
        buffer_append_integer(&ours, values[i]);
        buffer_printf(&theirs, "%lld", (long long)values[i]);
        assert_string_equal(buffer_text(&ours), buffer_text(&theirs));
    }
}

static void strings_are_numbered_by_first_use(void **state)
{
    (void)state;
    SCOPED(interner_deinit) struct interner interner = {0};
    for (uint32_t i = 0; i < 20000; i++) {
        char text[16];
        snprintf(text, sizeof text, "%u", i % 5000);
        assert_int_equal(intern_text(&interner, text), i % 5000 + 1);
    }
    assert_string_equal(interner_text(&interner, 1), "0");
    assert_int_equal(interner_find(&interner, "5000"), 0);
}

static void a_cursor_stays_failed_after_one_short_read(void **state)
{
    (void)state;
    struct cursor cursor = cursor_over((struct span){(const uint8_t *)"\1\2\3\4\5", 5}, true);
    assert_int_equal(cursor_u16(&cursor), 0x0102);
    assert_int_equal(cursor_u32(&cursor), 0);
    assert_int_equal(cursor_u8(&cursor), 0);
    assert_true(cursor.overran);
}

static struct lineage lineage_of(uint64_t count, uint64_t odd_record, bool is_sealed)
{
    struct lineage lineage = {.is_sealed = is_sealed}, stored;
    for (uint64_t i = 1; i <= count; i++)
        lineage_add(&lineage, i == odd_record ? 0 : i);
    char *text = lineage_to_text(&lineage);
    assert_true(lineage_from_text(&stored, text));
    free(text);
    return stored;
}

static void a_part_is_its_recording_and_a_look_alike_is_not(void **state)
{
    (void)state;
    struct lineage whole = lineage_of(100, 0, true), part = lineage_of(70, 0, false);
    struct lineage ends_sooner = lineage_of(70, 0, true),
                   ends_otherwise = lineage_of(100, 100, true);
    struct lineage other_part = lineage_of(70, 64, false);
    assert_true(lineage_same_recording(&whole, &part));
    assert_true(lineage_same_recording(&part, &whole));
    assert_false(lineage_same_recording(&whole, &ends_sooner));
    assert_false(lineage_same_recording(&whole, &ends_otherwise));
    assert_false(lineage_same_recording(&whole, &other_part));
    for (uint64_t count = 1; count < 100; count++) {
        part = lineage_of(count, 0, false);
        other_part = lineage_of(count, count - count / 9, false);
        assert_true(lineage_same_recording(&whole, &part));
        assert_false(lineage_same_recording(&whole, &other_part));
    }
}

static void a_file_that_shrinks_reads_as_zeros(void **state)
{
    (void)state;
    enum {
        SIZE = 1 << 20
    };
    int descriptor = memfd_create("shrinking", 0);
    assert_int_equal(pwrite(descriptor, "x", 1, SIZE - 1), 1);
    SCOPED(mapped_file_close) struct mapped_file file;
    assert_null(mapped_file_adopt(&file, descriptor, "shrinking"));
    const volatile uint8_t *last = &file.content.bytes[SIZE - 1];
    assert_int_equal(*last, 'x');
    assert_false(mapped_file_shrank(&file));
    assert_int_equal(ftruncate(descriptor, 10), 0);
    assert_int_equal(*last, 0);
    assert_true(mapped_file_shrank(&file));
    close(descriptor);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_valid_utf8_passes),
        cmocka_unit_test(text_stays_text_in_terminals_and_json),
        cmocka_unit_test(integers_print_as_printf_does),
        cmocka_unit_test(strings_are_numbered_by_first_use),
        cmocka_unit_test(a_cursor_stays_failed_after_one_short_read),
        cmocka_unit_test(a_part_is_its_recording_and_a_look_alike_is_not),
        cmocka_unit_test(a_file_that_shrinks_reads_as_zeros),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
