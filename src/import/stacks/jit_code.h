// Places an address in the code that a runtime made: in a jitdump or in a perf map, the process's
// own or one of an ancestor whose memory it got by fork.
#pragma once

#include "import/stacks/locations.h"
#include "machine/machine.h"
#include "symbolize/jit_timeline.h"

struct jit_code_map {
    struct machine *machine;
    struct locations *locations;
    const struct search_options *search;
    struct jit_clock clock; // set by the caller before the first sample

    struct hash_map timeline_by_dso;
    VECTOR(struct jit_timeline *) timelines;
    VECTOR(struct jit_process *) processes; // by process id; NULL until needed
    VECTOR(struct inherited_code *) inherited;
};

// The three must outlive the map.
void jit_code_map_init(struct jit_code_map *map, struct machine *machine,
                       struct locations *locations, const struct search_options *search);
void jit_code_map_deinit(struct jit_code_map *map);

// Notes what the child inherits. Call it when the machine has applied a FORK record.
void jit_code_map_fork(struct jit_code_map *map, const struct record *fork);

// Brings the code of a process that `uses_jitdump` up to a sample's time.
void jit_code_map_advance(struct jit_code_map *map, struct process *process, uint64_t time_ns);

// `mapping` holds the address and is anonymous, or is NULL. Without it, the dso may be 0.
struct location jit_code_map_place(struct jit_code_map *map, struct process *process,
                                   const struct mapping *mapping, uint64_t address);

// Moves a location in a mapped file to the jitdump, if that lists the code and the file is no ELF
// program. That is how .NET runs its precompiled (ReadyToRun) methods.
void jit_code_map_place_precompiled(struct jit_code_map *map, struct process *process,
                                    const struct mapping *mapping, uint64_t address,
                                    struct location *location);

// False unless the location is that of code in a jitdump.
bool jit_code_map_code_at(const struct jit_code_map *map, const struct location *location,
                          struct jit_code *code);
// False unless a perf map lists one of Python's trampolines at the address.
bool jit_code_map_trampoline_at(struct jit_code_map *map, struct process *process, uint64_t address,
                                struct jit_code *code);
