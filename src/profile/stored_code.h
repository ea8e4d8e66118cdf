// What a stored profile tells of its machine and binaries, so that their files can be found again.
// Paths are copied into `text`; other text stays the profile's.
#pragma once

#include "profile/profile.h"

struct dso_origin stored_origin(const struct profile *profile, struct arena *text);
// The binaries of a merged profile each have their own. This needs PART_RECORDINGS.
struct dso_origin stored_dso_origin(const struct profile *profile, const struct dsos_row *dso,
                                    struct arena *text);
struct dso_identity stored_identity(const struct dsos_row *row, struct arena *text);
