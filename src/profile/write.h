// Turns a profile into rows. Its row of `profiles` goes to load_commit instead.
#pragma once

#include "profile/profile.h"
#include "store/load/load.h"
#include "store/schema.h"

// Adds the profile's rows of those `tables` that it holds or can work out. Its costs must have been
// totalled.
void profile_write(const struct profile *profile, table_set tables, struct load *load);
