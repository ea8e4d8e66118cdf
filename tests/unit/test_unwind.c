// DWARF expressions, and the recognition of calls. The instructions are as GNU as encodes them.
#include "unwind/expression.h"

#include <dwarf.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    STACK_ADDRESS = 0x1000
};

static bool evaluate(const struct architecture *arch, const Dwarf_Op *operations, size_t count,
                     uint64_t *result)
{
    static const uint64_t stack[] = {0x1122334455667788, 0};
    static const uint64_t registers[] = {STACK_ADDRESS};
    struct sample sample = {.user_registers = registers,
                            .user_stack = {(const uint8_t *)stack, sizeof stack}};
    struct unwind_frame frame;
    frame_init(&frame, arch, &sample, 1ULL << arch->perf_regs[arch->sp], false);
    return expression_evaluate(&frame, operations, count, NULL, result);
}

#define OPERATIONS(...) (Dwarf_Op[]){__VA_ARGS__}, COUNT_OF(((Dwarf_Op[]){__VA_ARGS__}))
#define OP(name) ((Dwarf_Op){.atom = DW_OP_##name})
#define WITH(name, operand) ((Dwarf_Op){.atom = DW_OP_##name, .number = (uint64_t)(operand)})

static int64_t value_of(const Dwarf_Op *operations, size_t count)
{
    uint64_t result = 0;
    assert_true(evaluate(&architecture_x86_64, operations, count, &result));
    return (int64_t)result;
}

static void test_arithmetic(void **state)
{
    (void)state;
    static const struct {
        uint8_t atom;
        int64_t a, b, result;
    } cases[] = {
        {DW_OP_plus, 7, -2, 5},  {DW_OP_minus, 7, 9, -2},  {DW_OP_mul, -3, 4, -12},
        {DW_OP_div, -7, 2, -3},  {DW_OP_mod, 7, 4, 3},     {DW_OP_div, INT64_MIN, -1, INT64_MIN},
        {DW_OP_and, 6, 3, 2},    {DW_OP_or, 6, 3, 7},      {DW_OP_xor, 6, 3, 5},
        {DW_OP_shl, 3, 2, 12},   {DW_OP_shl, 3, 64, 0},    {DW_OP_shr, -1, 63, 1},
        {DW_OP_shra, -8, 1, -4}, {DW_OP_shra, -8, 99, -1}, {DW_OP_eq, 2, 2, 1},
        {DW_OP_ne, 2, 2, 0},     {DW_OP_lt, -1, 0, 1},     {DW_OP_le, 0, 0, 1},
        {DW_OP_gt, -1, 0, 0},    {DW_OP_ge, 0, 1, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(value_of(OPERATIONS(WITH(consts, cases[i].a), WITH(consts, cases[i].b),
                                             {.atom = cases[i].atom})),
                         cases[i].result);
    assert_int_equal(value_of(OPERATIONS(OP(lit5), OP(neg), OP(abs), OP(abs), OP(not ))), -6);
}

static void test_stack_operations(void **state)
{
    (void)state;
    assert_int_equal(value_of(OPERATIONS(OP(lit1), OP(lit2), OP(over))), 1);
    assert_int_equal(value_of(OPERATIONS(OP(lit1), OP(lit2), OP(lit3), WITH(pick, 2))), 1);
    assert_int_equal(value_of(OPERATIONS(OP(lit1), OP(lit2), OP(lit3), OP(rot))), 2);
    assert_int_equal(value_of(OPERATIONS(OP(lit1), OP(lit2), OP(lit3), OP(rot), OP(drop))), 1);
    assert_int_equal(value_of(OPERATIONS(WITH(breg7, 0), OP(deref))), 0x1122334455667788);
}

static void test_words_of_32_bits_wrap(void **state)
{
    (void)state;
    uint64_t result = 0;
    assert_true(evaluate(&architecture_i386, OPERATIONS(OP(lit0), OP(lit8), OP(minus)), &result));
    assert_int_equal(result, 0xfffffff8);
    assert_true(
        evaluate(&architecture_i386, OPERATIONS(WITH(consts, -1), OP(lit0), OP(lt)), &result));
    assert_int_equal(result, 1);
}

static bool fails(const Dwarf_Op *operations, size_t count)
{
    uint64_t result;
    return !evaluate(&architecture_x86_64, operations, count, &result);
}

static void test_faults(void **state)
{
    (void)state;
    assert_true(fails(OPERATIONS(OP(lit1), OP(plus))));
    assert_true(fails(OPERATIONS(OP(lit1), OP(lit0), OP(mod))));
    assert_true(fails(OPERATIONS(OP(lit1), OP(swap))));
    assert_true(fails(OPERATIONS(OP(call_frame_cfa))));
    assert_true(fails(OPERATIONS(WITH(breg3, 0)))); // not sampled
    assert_true(fails(OPERATIONS(WITH(bregx, 1000))));
    assert_true(fails(OPERATIONS(WITH(breg7, 9), OP(deref))));
    assert_true(fails(OPERATIONS(WITH(breg7, -1), OP(deref))));
    assert_true(fails(OPERATIONS(WITH(breg7, 0), WITH(deref_size, 9))));
    assert_true(fails(OPERATIONS(OP(lit1), OP(lit1), OP(form_tls_address))));
}

#define CODE(text) ((struct span){(const uint8_t *)(text), sizeof(text) - 1})

static void test_calls(void **state)
{
    (void)state;
    const struct {
        const struct architecture *arch;
        struct span code;
        struct call_site expected;
    } cases[] = {
        {&architecture_x86_64, CODE("\xe8\xf0\xff\xff\xff"), {CALL_DIRECT, -16}},
        {&architecture_x86_64, CODE("\x41\xff\xd3"), {CALL_INDIRECT, 0}},             // *%r11
        {&architecture_x86_64, CODE("\xff\x54\x24\x08"), {CALL_INDIRECT, 0}},         // *8(%rsp)
        {&architecture_x86_64, CODE("\xff\x15\x10\x00\x00\x00"), {CALL_INDIRECT, 0}}, // *16(%rip)
        {&architecture_x86_64, CODE("\xff\x14\xc5\x10\x00\x00\x00"), {CALL_INDIRECT, 0}}, // indexed
        {&architecture_x86_64, CODE("\xff\xd0\x90"), {CALL_NONE, 0}},
        {&architecture_x86_64, CODE("\xff\xe0"), {CALL_NONE, 0}},                 // jmp
        {&architecture_aarch64, CODE("\xfc\xff\xff\x97"), {CALL_DIRECT, -20}},    // bl .-16
        {&architecture_aarch64, CODE("\x20\x00\x3f\xd6"), {CALL_INDIRECT, 0}},    // blr x1
        {&architecture_aarch64, CODE("\x22\x08\x3f\xd7"), {CALL_INDIRECT, 0}},    // blraa x1, x2
        {&architecture_aarch64, CODE("\x20\x00\x1f\xd6"), {CALL_NONE, 0}},        // br x1
        {&architecture_riscv64, CODE("\xef\xf0\x1f\xff"), {CALL_DIRECT, -20}},    // jal .-16
        {&architecture_riscv64, CODE("\xef\x10\x50\x23"), {CALL_DIRECT, 0x1a30}}, // jal .+0x1a34
        {&architecture_riscv64, CODE("\x01\x00\x82\x97"), {CALL_INDIRECT, 0}},    // jalr a5
        {&architecture_riscv64, CODE("\x01\x00\x82\x80"), {CALL_NONE, 0}},        // ret
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct call_site call = cases[i].arch->call_before(cases[i].code);
        assert_int_equal(call.kind, cases[i].expected.kind);
        assert_int_equal(call.displacement, cases[i].expected.displacement);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_arithmetic),
        cmocka_unit_test(test_stack_operations),
        cmocka_unit_test(test_words_of_32_bits_wrap),
        cmocka_unit_test(test_faults),
        cmocka_unit_test(test_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
