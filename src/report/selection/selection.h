// Decides which profiles and events a report is about. All its events count the same quantity (see
// event_match.h), so that units are never mixed, and each recording counts once.
//
// A selection starts with the stored profiles as candidates, and takes those off that the request
// rules out. A filter without any condition is called open: perf2db then makes the choice.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/hash_map.h"
#include "store/store.h"

enum side {
    SIDE_CHOSEN,
    SIDE_BASE, // what a comparison starts from
    SIDE_COUNT,
};

// The profiles that meet every condition. Zero-initialised leaves the choice open.
struct profile_filter {
    id_list ids;
    label_list labels;
    int64_t since, until; // in microseconds since 1970; 0 for no bound
    bool takes_all;
};

struct selection_request {
    struct profile_filter filters[SIDE_COUNT];
    const char *event; // a name or an id; NULL leaves it open
    bool compares;
    bool ignores_events;       // the report is about whole profiles
    bool keeps_profiles_apart; // it does not add them up
};

// A stored profile that the report may be about.
struct candidate {
    int64_t id, sample_count;
    const char *name;
    const char *recording; // the same for all imports of one recording
    int64_t started_at;    // in microseconds since 1970; 0 if unknown
    int64_t position;      // its place in the order of import: its id, or the last that it replaced
    bool is_time_guessed, is_filtered, is_merged, is_from_release_1;
    size_t first_event, event_count; // in the selection's events
    bool is_on[SIDE_COUNT];
};

static inline bool candidate_is_selected(const struct candidate *candidate)
{
    return candidate->is_on[SIDE_CHOSEN] || candidate->is_on[SIDE_BASE];
}

// Sets `index` to each of the candidate's places in the selection's `events` and `is_taken`.
#define candidate_each_event(index, candidate)                                                     \
    for (size_t index = (candidate)->first_event;                                                  \
         (index) < (candidate)->first_event + (candidate)->event_count; (index)++)

// Why profiles that the user chose are not in the report.
enum omission {
    OMITTED_WITHOUT_EVENT,
    OMITTED_AS_REPEAT,
    OMISSION_COUNT,
};

struct selection {
    const struct selection_request *request;
    size_t stored_count;                 // of the database's profiles
    VECTOR(struct candidate) candidates; // oldest first
    VECTOR(struct events_row) events;    // of all candidates, with the database's ids
    bool *is_taken;                      // for each of those: whether the report adds it up
    id_list omitted[OMISSION_COUNT];
    id_list overlapping; // taken profiles that share a recording with another on their side
    struct arena text;

    // These are set once the selection is settled.
    const char *event, *unit;
    bool is_wall_time;         // the taken events are the time on the processor and off it
    size_t counts[SIDE_COUNT]; // of profiles
};

bool profile_filter_is_open(const struct profile_filter *filter);
struct candidate *selection_candidate(const struct selection *selection, int64_t id); // or NULL

// Finds the profiles that the request allows, and fails if there is none. An open filter chooses
// the newest profile with samples. The request must outlive the selection, which must be
// deinitialised in any case.
MUST_CHECK struct error *selection_find(struct selection *selection, struct store *store,
                                        const struct selection_request *request);

// Chooses the events. Unless the user named one, the report counts the quantity that is the default
// in most profiles. If `eligible` is not NULL, it holds the ids of the events to prefer. Without a
// filter on the base, that is the nearest earlier profile that has the quantity.
MUST_CHECK struct error *selection_settle(struct selection *selection,
                                          const struct hash_map *eligible);

// A side's profile ids if the request ignores events, else its event ids, as a list for SQL's IN.
void selection_append_ids(const struct selection *selection, enum side side, struct buffer *out);
// Those of both sides, in parentheses.
void selection_append_all_ids(const struct selection *selection, struct buffer *out);

void selection_deinit(struct selection *selection);
