// Decides which profiles and which event a report is about. A report has one event, taken from
// each of its profiles by name, so that different units are never added.
#pragma once

#include "base/buffer.h"
#include "base/interner.h"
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
    bool takes_all;
};

struct selection_request {
    struct profile_filter filters[SIDE_COUNT];
    const char *event; // a name, with or without its modifiers, or an id; NULL leaves it open
    bool compares;
    bool ignores_events; // the report is about whole profiles
};

struct candidate {
    int64_t profile_id, event_id, sample_count;
    const char *profile, *event, *unit; // `event` is NULL for a profile without any
    bool is_on[SIDE_COUNT];
};

struct selection {
    const struct selection_request *request;
    VECTOR(struct candidate) candidates; // oldest profile first
    const char *event, *unit;            // once settled
    size_t counts[SIDE_COUNT];           // of profiles, once settled
    struct buffer description;           // a C string once settled: "cycles in profile 2 (name)"
    struct buffer remarks;               // likewise; each starts with "; " and tells what was left
    struct interner texts;
};

bool profile_filter_is_open(const struct profile_filter *filter);

// Finds what the request allows; the request must outlive the selection. Fails if that is nothing.
MUST_CHECK struct error *selection_find(struct selection *selection, struct store *store,
                                        const struct selection_request *request);
// Leaves one candidate on a side for each of its profiles. An open choice goes to the newest
// profile with samples and to its event that measures time, or else has most samples; an open base
// to the profile before that. The caller may lower the candidates' sample counts first.
MUST_CHECK struct error *selection_settle(struct selection *selection);

// A side's profile ids if the request ignores events, else its event ids, as a list for SQL's IN.
void selection_append_ids(const struct selection *selection, enum side side, struct buffer *out);
// Those of both sides, in parentheses.
void selection_append_all_ids(const struct selection *selection, struct buffer *out);
void selection_deinit(struct selection *selection);
