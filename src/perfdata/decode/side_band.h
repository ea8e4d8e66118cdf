// Decodes side-band records: the kernel's records other than samples.
#pragma once

#include "perfdata/decode/events.h"
#include "perfdata/read_stats.h"

// Whether records of this type must be read in order of time.
bool side_band_is_needed(uint32_t type);

// For the types of `struct record`; false for any other, or if the record is malformed. Strings
// point into `raw`.
bool side_band_decode(const struct event_table *events, const struct raw_record *raw,
                      struct record *record);

// Fills in what a record's trailer says, and gives the body before it.
struct cursor side_band_read_trailer(const struct event_table *events, const struct raw_record *raw,
                                     struct record *record);

// Counts a record that reports a loss, and ignores any other.
void side_band_count_losses(const struct event_table *events, const struct raw_record *raw,
                            struct read_stats *stats);
