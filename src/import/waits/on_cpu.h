// Measures each thread's time on the processor from its switches. A sample of cpu-clock or cycles
// takes the time that its thread has run since the last one. The periods of cpu-clock would not do,
// since that clock also runs for a part of each switch, which counts as waiting.
// Zero-initialised is ready.
#pragma once

#include "import/waits/pairing.h"

struct on_cpu {
    bool has_sampler;         // whether cpu-clock or cycles are sampled
    uint64_t clock_period_ns; // of the latest sample; 0 for cycles
    struct hash_map numbers;  // by tid
    VECTOR(struct running_state) threads;
    struct cost_table costs;  // by stack and thread, as event 1
    double period_squares;    // of the slices that have a stack
    uint64_t unsampled_count; // of the slices that lack one because the clock gave no sample
};

struct running_sample {
    struct sighting at;
    uint64_t period_ns; // 0 for cycles
    bool skips_some_code;
};

void on_cpu_switch(struct on_cpu *on_cpu, struct pairing *pairing, const struct sighting *at,
                   bool is_out);
void on_cpu_sample(struct on_cpu *on_cpu, struct pairing *pairing,
                   const struct running_sample *sample);

// For a recording that shows no switches, where the periods of its clock are the only measure.
void on_cpu_sample_alone(struct on_cpu *on_cpu, struct pairing *pairing,
                         const struct running_sample *sample);

// Writes the time that no sample has taken. `end_ns` is that of the recording.
void on_cpu_finish(struct on_cpu *on_cpu, struct pairing *pairing, uint64_t end_ns,
                   struct diagnostics *diagnostics);
void on_cpu_deinit(struct on_cpu *on_cpu);
