#include "unwind/expression.h"

#include <dwarf.h>

enum {
    STACK_LIMIT = 16,
    STEP_LIMIT = 256, // branches can loop
};

// Like a cursor, it goes on after a fault, which is checked for once a step.
struct evaluation {
    struct unwind_frame *frame;
    const uint64_t *cfa;
    unsigned word_bits;
    uint64_t stack[STACK_LIMIT];
    size_t depth;
    bool has_failed;
};

static void require(struct evaluation *evaluation, bool condition)
{
    if (!condition && !evaluation->has_failed)
        evaluation->frame->ending = ENDING_BAD_FRAME;
    evaluation->has_failed |= !condition;
}

static void push(struct evaluation *evaluation, uint64_t value)
{
    require(evaluation, evaluation->depth < STACK_LIMIT);
    if (!evaluation->has_failed)
        evaluation->stack[evaluation->depth++] = low_bits(value, evaluation->word_bits);
}

static uint64_t peek(struct evaluation *evaluation, uint64_t below_top)
{
    require(evaluation, below_top < evaluation->depth);
    return evaluation->has_failed ? 0 : evaluation->stack[evaluation->depth - 1 - below_top];
}

static uint64_t pop(struct evaluation *evaluation)
{
    uint64_t value = peek(evaluation, 0);
    evaluation->depth -= !evaluation->has_failed;
    return value;
}

static void push_register(struct evaluation *evaluation, uint64_t number, uint64_t offset)
{
    struct unwind_frame *frame = evaluation->frame;
    uint64_t value = number == frame->arch->vector_granule ? frame->vector_granule : 0;
    require(evaluation, value || frame_register(frame, number, &value));
    push(evaluation, value + offset);
}

static void dereference(struct evaluation *evaluation, uint64_t size)
{
    uint64_t address = pop(evaluation), value = 0;
    require(evaluation, size >= 1 && size <= evaluation->word_bits / 8);
    if (evaluation->has_failed)
        return;
    evaluation->has_failed = !frame_read(evaluation->frame, address, &value);
    bool is_big_endian = evaluation->frame->is_swapped != (BYTE_ORDER == BIG_ENDIAN);
    push(evaluation, is_big_endian ? value >> (evaluation->word_bits - 8 * size)
                                   : low_bits(value, 8 * (unsigned)size));
}

// Moves the top of the stack down by `places`.
static void sink(struct evaluation *evaluation, size_t places)
{
    require(evaluation, places < evaluation->depth);
    if (evaluation->has_failed)
        return;
    uint64_t *place = &evaluation->stack[evaluation->depth - 1 - places], top = place[places];
    memmove(place + 1, place, places * sizeof *place);
    *place = top;
}

// False for a division by zero, and for an operation that CFI has no use for.
static bool combine(unsigned atom, uint64_t a, uint64_t b, unsigned bits, uint64_t *result)
{
    int64_t signed_a = sign_extend(a, bits), signed_b = sign_extend(b, bits);
    // clang-format off
    switch (atom) {
    case DW_OP_plus:  *result = a + b; return true;
    case DW_OP_minus: *result = a - b; return true;
    case DW_OP_mul:   *result = a * b; return true;
    case DW_OP_div:   *result = !b || signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b); return b;
    case DW_OP_mod:   *result = b ? a % b : 0; return b;
    case DW_OP_and:   *result = a & b; return true;
    case DW_OP_or:    *result = a | b; return true;
    case DW_OP_xor:   *result = a ^ b; return true;
    case DW_OP_shl:   *result = b < 64 ? a << b : 0; return true;
    case DW_OP_shr:   *result = b < 64 ? a >> b : 0; return true;
    case DW_OP_shra:  *result = (uint64_t)(signed_a >> MIN_OF(b, 63)); return true;
    case DW_OP_eq:    *result = a == b; return true;
    case DW_OP_ne:    *result = a != b; return true;
    case DW_OP_lt:    *result = signed_a < signed_b; return true;
    case DW_OP_le:    *result = signed_a <= signed_b; return true;
    case DW_OP_gt:    *result = signed_a > signed_b; return true;
    case DW_OP_ge:    *result = signed_a >= signed_b; return true;
    default:          return false;
    }
    // clang-format on
}

// Any operation but a branch.
static void execute(struct evaluation *evaluation, const Dwarf_Op *operation)
{
    unsigned atom = operation->atom;
    uint64_t top, result = 0;
    switch (atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        push(evaluation, atom - DW_OP_lit0);
        break;
    case DW_OP_const1u ... DW_OP_consts:
        push(evaluation, operation->number);
        break;
    case DW_OP_breg0 ... DW_OP_breg31:
        push_register(evaluation, atom - DW_OP_breg0, operation->number);
        break;
    case DW_OP_bregx:
        push_register(evaluation, operation->number, operation->number2);
        break;
    case DW_OP_call_frame_cfa:
        require(evaluation, evaluation->cfa);
        push(evaluation, evaluation->cfa ? *evaluation->cfa : 0);
        break;
    case DW_OP_deref:
    case DW_OP_deref_size:
        dereference(evaluation,
                    atom == DW_OP_deref ? evaluation->word_bits / 8 : operation->number);
        break;
    case DW_OP_dup:
    case DW_OP_over:
    case DW_OP_pick:
        push(evaluation,
             peek(evaluation, atom == DW_OP_pick ? operation->number : atom == DW_OP_over));
        break;
    case DW_OP_drop:
        pop(evaluation);
        break;
    case DW_OP_swap:
    case DW_OP_rot:
        sink(evaluation, atom == DW_OP_swap ? 1 : 2);
        break;
    case DW_OP_plus_uconst:
        push(evaluation, pop(evaluation) + operation->number);
        break;
    case DW_OP_not:
        push(evaluation, ~pop(evaluation));
        break;
    case DW_OP_neg:
    case DW_OP_abs:
        top = pop(evaluation);
        push(evaluation, atom == DW_OP_neg || top >> (evaluation->word_bits - 1) ? -top : top);
        break;
    case DW_OP_nop:
        break;
    default:
        top = pop(evaluation);
        require(evaluation, combine(atom, pop(evaluation), top, evaluation->word_bits, &result));
        push(evaluation, result);
    }
}

// The index of the operation that a branch goes to, or `count` for the end.
static size_t branch_target(struct evaluation *evaluation, const Dwarf_Op *operations, size_t count,
                            const Dwarf_Op *branch)
{
    const uint64_t branch_size = 3;
    uint64_t offset = branch->offset + branch_size + (uint64_t)sign_extend(branch->number, 16);
    for (size_t index = 0; index < count; index++)
        if (operations[index].offset == offset)
            return index;
    require(evaluation, (int64_t)offset > (int64_t)operations[count - 1].offset);
    return count;
}

bool expression_evaluate(struct unwind_frame *frame, const Dwarf_Op *operations, size_t count,
                         const uint64_t *cfa, uint64_t *result)
{
    struct evaluation evaluation = {
        .frame = frame, .cfa = cfa, .word_bits = frame->arch->word_size * 8U};
    require(&evaluation, count <= STEP_LIMIT);
    for (size_t next = 0, steps = 0; next < count && !evaluation.has_failed; steps++) {
        const Dwarf_Op *operation = &operations[next++];
        if (operation->atom != DW_OP_skip && operation->atom != DW_OP_bra)
            execute(&evaluation, operation);
        else if (operation->atom == DW_OP_skip || pop(&evaluation))
            next = branch_target(&evaluation, operations, count, operation);
        require(&evaluation, steps < STEP_LIMIT);
    }
    uint64_t top = pop(&evaluation);
    if (!evaluation.has_failed)
        *result = top;
    return !evaluation.has_failed;
}
