// Follows threads and processes through fork, exec, rename, exit and the reuse of ids.
#pragma once

#include "machine/machine.h"

// The thread that has these ids now, or had them last: samples still come after an exit. If no
// record has announced it, it is created without a name. NULL if both ids are unknown.
struct thread *machine_thread(struct machine *machine, int32_t pid, int32_t tid);

// Likewise, but it creates nothing: NULL if no record has named this tid.
struct thread *machine_find_thread(const struct machine *machine, int32_t tid);

// As machine_thread, for the task that a record is about, which may be a guest's.
struct thread *machine_thread_of(struct machine *machine, const struct record *record);
struct process *machine_process_of(struct machine *machine, const struct record *record);

void tasks_apply_comm(struct machine *machine, const struct record *record);
void tasks_apply_fork(struct machine *machine, const struct record *record);
void tasks_apply_exit(struct machine *machine, const struct record *record);

void process_drop_mappings(struct process *process);
