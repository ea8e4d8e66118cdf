// Matches events by what they count. perf spells one event in many ways, by its version and the
// processor: cycles, cycles:P, cpu/cycles/P, or a pair of cpu_core/cycles/ and cpu_atom/cycles/.
// The import's filter, the stored defaults and every report use these rules.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/text.h"
#include "store/row.h"

#include <stdbool.h>

// The import derives these two from context switches. They have costs, but no rows in samples.
extern const char off_cpu_event[], on_cpu_event[];
// This stands for the events that are wall time: one off the processor, and one on it.
extern const char wall_event[];

static inline struct events_row derived_event(const char *name)
{
    return (struct events_row){.name = name,
                               .unit = "nanoseconds",
                               .pmu = "derived",
                               .sample_frequency = SQL_NULL,
                               .sample_period = SQL_NULL,
                               .recording_count = SQL_NULL};
}

static inline bool event_is_derived(const struct events_row *event)
{
    return text_equal(event->pmu, derived_event(NULL).pmu);
}

// The samples of `perf record --off-cpu`, each of which sums up the waits of a thread at a stack.
static inline bool event_sums_waits(const struct events_row *event)
{
    return text_starts_with(event->name, "offcpu-time");
}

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
// A derived event is taken only if one is wanted.
const struct events_row *events_choose(const struct events_row *events, size_t count,
                                       const char *wanted, bool *is_marked);

// Marks the described events that are wall time. Returns the one off the processor, or NULL.
const struct events_row *events_choose_wall(const struct events_row *events, size_t count,
                                            bool *is_marked);

// Sets the quantity, is_default and is_wall_time of one profile's events, which must have their
// sample counts.
void events_describe(struct events_row *events, size_t count, struct arena *text);

// The event's PMU if that is one kind of core among several, and else NULL. The caller frees it.
char *event_core_kind(const struct events_row *event);
