// Works out, for a profile that an older perf2db stored, what newer formats keep of it.
#pragma once

#include "store/store.h"

derive_function profile_derive;
