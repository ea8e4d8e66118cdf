#include "search/identity.h"

#include "base/text.h"

#include <fnmatch.h>

bool dso_is_injected_code(const char *path)
{
    return fnmatch("jitted-[0-9]*-[0-9]*.so", path_last_part(path), 0) == 0;
}
