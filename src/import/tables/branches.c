#include "import/tables/branches.h"

#include "machine/mappings.h"

// A branch does not say in which mode it ran, and one stack can hold both.
static bool is_kernel_address(const struct machine *machine, const struct process *process,
                              uint64_t address)
{
    if (address >> 63 || machine->is_64_bit)
        return address >> 63;
    return !machine_find_code(machine, process, MODE_USER, address) &&
           machine_find_code(machine, process, MODE_KERNEL, address);
}

uint32_t branch_locate(struct code_map *code, const struct record *record, struct process *process,
                       uint64_t address)
{
    if (!address)
        return 0;
    bool is_guest = record->mode == MODE_GUEST_KERNEL || record->mode == MODE_GUEST_USER;
    enum cpu_mode mode = is_kernel_address(code->machine, process, address)
                             ? (is_guest ? MODE_GUEST_KERNEL : MODE_KERNEL)
                             : (is_guest ? MODE_GUEST_USER : MODE_USER);
    return code_map_locate(code, process, mode, address);
}

static const char *type_name(const struct branch *branch)
{
    static const char *const names[] = {
        [PERF_BR_COND] = "conditional",
        [PERF_BR_UNCOND] = "unconditional",
        [PERF_BR_IND] = "indirect",
        [PERF_BR_CALL] = "call",
        [PERF_BR_IND_CALL] = "indirect call",
        [PERF_BR_RET] = "return",
        [PERF_BR_SYSCALL] = "system call",
        [PERF_BR_SYSRET] = "system call return",
        [PERF_BR_COND_CALL] = "conditional call",
        [PERF_BR_COND_RET] = "conditional return",
        [PERF_BR_ERET] = "exception return",
        [PERF_BR_IRQ] = "interrupt",
        [PERF_BR_SERROR] = "system error",
        [PERF_BR_NO_TX] = "not in transaction",
    };
    static const char *const new_names[] = {
        [PERF_BR_NEW_FAULT_ALGN] = "alignment fault",
        [PERF_BR_NEW_FAULT_DATA] = "data fault",
        [PERF_BR_NEW_FAULT_INST] = "instruction fault",
    };
    if (branch->type < COUNT_OF(names))
        return names[branch->type];
    return branch->new_type < COUNT_OF(new_names) ? new_names[branch->new_type]
                                                  : "architecture specific";
}

void branches_write(struct code_map *code, const struct record *record, struct process *process,
                    uint32_t event_id, int64_t sample_id, struct branch_costs *costs,
                    struct load *load)
{
    if (branches_are_call_stack(record))
        return;
    for (size_t position = 0; position < record->sample.branch_count; position++) {
        const struct branch *branch = &record->sample.branches[position];
        if (branch_is_empty(branch))
            continue;
        struct branches_row row = {
            .sample_id = sample_id,
            .position = (int64_t)position,
            .is_mispredicted = branch->is_mispredicted || branch->is_predicted
                                   ? branch->is_mispredicted
                                   : SQL_NULL,
            .is_taken = !branch->is_not_taken,
            .is_abort = branch->is_abort,
            .cycles = null_if_zero(branch->cycles),
            .type = type_name(branch),
        };
        // Apart, since the order of these calls gives the order of the ids.
        row.from_location_id = branch_locate(code, record, process, branch->from);
        row.to_location_id = branch_locate(code, record, process, branch->to);
        load_add(load, &row);
        branch_costs_add(costs, event_id, &row);
    }
}
