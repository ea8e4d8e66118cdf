// Android maps libraries straight out of an app's zip file, in which they are not compressed.
#pragma once

#include "base/cursor.h"

// The content of the member with this name or, if `name` is NULL, of the one around `offset`. Empty
// if there is none, if it is compressed, or if `archive` is no zip file. Zip64 is not read.
struct span zip_stored_member(struct span archive, const char *name, uint64_t offset);

// Whether the name ends like that of a zip file.
bool path_is_zip_file(const char *path);
