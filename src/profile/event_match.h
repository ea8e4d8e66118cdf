// Matches events by what they count. perf spells one event in many ways, by its version and the
// processor: cycles, cycles:P, cpu/cycles/P, or a pair of cpu_core/cycles/ and cpu_atom/cycles/.
// The import's filter, the stored defaults and every report use these rules.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "store/row.h"

#include <stdbool.h>

// Appends the one name of all events that count the same, as events.quantity has it. It keeps the
// modifiers that limit what is counted: cpu/cpu-cycles/uP gives cycles:u.
void event_append_quantity(struct buffer *out, const char *name);

// The length of a quantity without those modifiers.
size_t quantity_base_length(const char *quantity);

// Marks the events of one profile that a user means by `wanted`: those that are spelled so, with
// any modifiers, or else those that count the same. Returns whether there is any.
bool events_match(const char *wanted, const char *const *names, size_t count, bool *is_marked);

// Of the marked events of one profile, leaves marked those that a report adds up: the best one, and
// its counterparts on other kinds of core. The best has samples, is named `wanted` (which may be
// NULL), measures time, and has the most samples. Returns it, or NULL if none was marked.
const struct events_row *events_choose(const struct events_row *events, size_t count,
                                       const char *wanted, bool *is_marked);

// Sets the quantity and is_default of one profile's events, which must have their sample counts.
void events_describe(struct events_row *events, size_t count, struct arena *text);
