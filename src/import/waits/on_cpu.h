// Measures each thread's time on the processor from its switches, for recordings that have no
// cpu-clock. A sample of cycles takes the time that its thread has run since the last one.
// Zero-initialised is ready.
#pragma once

#include "import/waits/pairing.h"

struct on_cpu {
    bool has_sampler;        // whether cycles are sampled
    struct hash_map numbers; // by tid
    VECTOR(struct running_state) threads;
    struct cost_table costs; // by stack and thread, as event 1
};

void on_cpu_switch(struct on_cpu *on_cpu, struct pairing *pairing, const struct sighting *at,
                   bool is_out);
void on_cpu_sample(struct on_cpu *on_cpu, struct pairing *pairing, const struct sighting *at);

// Writes the time that no sample has taken. `end_ns` is that of the recording.
void on_cpu_finish(struct on_cpu *on_cpu, struct pairing *pairing, uint64_t end_ns);
void on_cpu_deinit(struct on_cpu *on_cpu);
