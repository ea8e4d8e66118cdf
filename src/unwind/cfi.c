#include "unwind/cfi.h"

#include <dwarf.h>

enum column {
    COLUMN_RESTORED,
    COLUMN_SAME,
    COLUMN_UNDEFINED, // also a register that neither the CFI nor libdw's defaults mention
    COLUMN_DAMAGED,
};

static struct value_rule register_plus(uint64_t base, uint64_t offset)
{
    return (struct value_rule){.kind = REGISTER_PLUS,
                               .base = (uint16_t)MIN_OF(base, REGISTER_LIMIT),
                               .offset = (int64_t)offset};
}

static struct value_rule expression(enum value_kind kind, const Dwarf_Op *operations, size_t count)
{
    return (struct value_rule){
        .kind = (uint8_t)kind, .operation_count = (uint32_t)count, .operations = operations};
}

static enum column read_column(Dwarf_Frame *frame, int number, struct value_rule *rule)
{
    Dwarf_Op simple[3], *operations;
    size_t count;
    if (dwarf_frame_register(frame, number, simple, &operations, &count) != 0)
        return COLUMN_DAMAGED;
    if (!count)
        return operations ? COLUMN_UNDEFINED : COLUMN_SAME;

    bool is_value = operations[count - 1].atom == DW_OP_stack_value;
    count -= is_value;
    if (operations != simple)
        *rule = expression(is_value ? EXPRESSION : SAVED_AT_EXPRESSION, operations, count);
    else if (simple[0].atom == DW_OP_regx)
        *rule = register_plus(simple[0].number, 0);
    else // the CFA, perhaps with an offset
        *rule = (struct value_rule){.kind = is_value ? CFA_PLUS : SAVED_AT_CFA,
                                    .offset = count > 1 ? (int64_t)simple[1].number : 0};
    return COLUMN_RESTORED;
}

static bool read_cfa(Dwarf_Frame *frame, struct value_rule *rule)
{
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_frame_cfa(frame, &operations, &count) != 0 || !count)
        return false;
    *rule = count == 1 && operations->atom == DW_OP_bregx
                ? register_plus(operations->number, operations->number2)
                : expression(EXPRESSION, operations, count);
    return true;
}

// A register without a rule keeps its value. That is right for those that a callee must preserve,
// and no caller's CFI depends on the others.
static bool read_registers(Dwarf_Frame *frame, const struct architecture *arch,
                           struct frame_rule *rule)
{
    rule->is_all_saved = true;
    for (uint8_t number = 0; number < arch->register_count; number++) {
        struct value_rule value;
        enum column column = number == arch->pc ? COLUMN_SAME : read_column(frame, number, &value);
        if (column == COLUMN_DAMAGED)
            return false;
        if (column != COLUMN_RESTORED ||
            (number == arch->sp && value.kind == CFA_PLUS && value.offset == 0))
            continue;
        value.target = number;
        rule->is_all_saved &= value.kind == SAVED_AT_CFA;
        rule->registers[rule->register_count++] = value;
    }
    return true;
}

static enum rule_kind reduce(Dwarf_Frame *frame, const struct architecture *arch,
                             struct frame_rule *rule)
{
    bool is_signal;
    int return_column = dwarf_frame_info(frame, NULL, NULL, &is_signal);
    switch (read_column(frame, return_column, &rule->return_address)) {
    case COLUMN_RESTORED:
        break;
    case COLUMN_SAME:
        if (return_column == arch->pc)
            return RULE_DAMAGED;
        rule->return_address = register_plus((uint64_t)return_column, 0);
        break;
    case COLUMN_UNDEFINED:
        // Only the ABI's return column marks the root. Any other is undefined just by default.
        return return_column == (arch->link == NO_REGISTER ? arch->pc : arch->link) ? RULE_ROOT
                                                                                    : RULE_DAMAGED;
    case COLUMN_DAMAGED:
        return RULE_DAMAGED;
    }
    if (!read_cfa(frame, &rule->cfa) || !read_registers(frame, arch, rule))
        return RULE_DAMAGED;
    return is_signal ? RULE_SIGNAL : RULE_NORMAL;
}

void cfi_read_rule(Dwarf_CFI *cfi, const struct architecture *arch, uint64_t address,
                   struct frame_rule *rule)
{
    memset(rule, 0, offsetof(struct frame_rule, registers));
    Dwarf_Frame *frame;
    // libdw's error numbers are private, so a damaged entry cannot be told from an absent one.
    if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) != 0) {
        rule->kind = RULE_MISSING;
        return;
    }
    rule->kind = (uint16_t)reduce(frame, arch, rule);
    free(frame);
}
