// Finds which of a profile's samples can lie in the selected times, without reading the others.
#pragma once

#include "profile/select/select.h"

// Ids in the database. Both ends count.
struct sample_window {
    int64_t first_id, last_id;
};

// All of the profile's samples, unless the narrowing has a time.
MUST_CHECK struct error *sample_window_find(struct sample_window *window,
                                            const struct selected_profile *selected);
