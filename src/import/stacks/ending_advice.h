// Tells the user why stacks were cut, and how to get whole ones.
#pragma once

#include "profile/profile.h"

// Sets the profile's remedy for each ending, and adds to its diagnostics.
void ending_advice_give(struct profile *profile);
