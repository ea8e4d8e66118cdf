// Says in words what a settled selection holds, and what it leaves out.
#pragma once

#include "report/selection/selection.h"

// Such as "cycles in profile 2 (name) against profile 1 (name)".
void selection_describe(const struct selection *selection, struct buffer *out);

// What else could have been chosen. Each remark starts with "; ".
void selection_append_alternatives(const struct selection *selection, struct buffer *out);

// What the user asked for and does not get, or gets in a doubtful form: whole sentences, each
// followed by a newline.
void selection_append_warnings(const struct selection *selection, struct buffer *out);

// For the end of a message about missing data. If release 1.0 stored a chosen profile, this is a
// blank and a sentence that says how to get what it left out. Otherwise it is empty.
const char *selection_reimport_advice(const struct selection *selection);

// The distinct names of the chosen profiles' events that have samples.
void selection_list_events(const struct selection *selection, bool only_untaken,
                           struct buffer *out);

// Such as "profile 3" or "12 profiles (1, 2, …)".
void profile_ids_describe(const id_list *ids, struct buffer *out);
