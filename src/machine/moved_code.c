#include "machine/moved_code.h"

enum {
    HUGE_PAGE_SIZE = 2 << 20
};

static bool is_huge(const struct mapping *mapping)
{
    return (mapping->start | mapping->size) % HUGE_PAGE_SIZE == 0;
}

static bool holds(const struct mapping *mapping, uint64_t address)
{
    return address - mapping->start < mapping->size;
}

// The mapping of a file's code that is, or was before it was moved, at `address`.
static const struct mapping *code_at(const struct process *process, uint64_t address)
{
    const struct mapping *mapping = address_space_find(&process->mappings, address);
    if (mapping && mapping->is_anonymous)
        mapping = mapping->moved_from;
    bool is_code = mapping && mapping->is_executable && mapping->dso->identity.kind == DSO_FILE;
    return is_code && holds(mapping, address) ? mapping : NULL;
}

// Anonymous memory on top of a file's code is not always moved code. perf does not record munmap,
// so it may be a JIT's, in the place of an unloaded library. It counts as moved if it covers the
// main program, which is never unloaded, or if it is whole huge pages within one library's code.
void moved_code_note(const struct process *process, struct mapping *mapping)
{
    const struct mapping *first = code_at(process, mapping->start);
    const struct mapping *last = code_at(process, mapping->start + mapping->size - 1);
    const struct mapping *program = process->program;
    if (!program)
        return;
    if (first && (first->dso == program->dso || (first == last && is_huge(mapping))))
        mapping->moved_from = first;
    else if (last && last->dso == program->dso)
        mapping->moved_from = last;
    else if (holds(mapping, program->start) && code_at(process, program->start) == program)
        mapping->moved_from = program;
}

const struct mapping *moved_code_find(const struct process *process, const struct mapping *mapping,
                                      uint64_t address)
{
    if (mapping->moved_from)
        return holds(mapping->moved_from, address) ? mapping->moved_from : NULL;
    if (mapping->start_ns || !is_huge(mapping))
        return NULL;
    // The code was moved before the recording began, so its first mapping was never seen. What is
    // left of the file's code then lies directly before or after the huge pages.
    const struct mapping *before = code_at(process, mapping->start - 1);
    const struct mapping *after = code_at(process, mapping->start + mapping->size);
    if (after && !after->start_ns && after->file_offset >= mapping->size)
        return after;
    return before && !before->start_ns ? before : NULL;
}
