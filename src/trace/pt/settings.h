// How an Intel PT trace was recorded.
#pragma once

#include "perfdata/recording.h"
#include "trace/buffers.h"
#include "trace/counter_clock.h"

struct pt_settings {
    const struct recorded_event *event; // NULL if the recording lacks it
    struct counter_clock clock;         // unknown if the trace has no TSC packets
    bool has_fine_time;                 // by MTC or CYC packets
    bool has_branches;                  // false with branch=0
    bool has_switches;                  // records tell which thread each processor runs
    bool is_snapshot, has_address_filter;

    uint8_t mtc_period, nominal_ratio;
    uint32_t tsc_ticks, crystal_ticks; // that take the same time
    uint16_t family;                   // of the processor, for its errata; 0 if unknown
    uint8_t model, stepping;
};

struct pt_settings pt_settings_read(const struct aux_data *data, const struct recording_info *info);

overlap_finder pt_find_overlap;
