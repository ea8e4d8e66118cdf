// A profile's fingerprint identifies its recording and the options that decided which rows it has.
// Databases store it, so the same input must give the same fingerprint in every release.
#pragma once

#include "import/conversion.h"

// Once the recording's head has been read.
void profile_fingerprint(const struct recording *recording,
                         const struct conversion_options *options,
                         char fingerprint[FINGERPRINT_LENGTH + 1]);
