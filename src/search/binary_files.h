// Opens a binary, and tells the symbolizer which files were found for it.
#pragma once

#include "search/binary.h"
#include "search/finder.h"

// Searches for the recorded file. Never NULL. The query must outlive the binary.
struct binary *binary_open(const struct dso_query *query);
// Takes the file at the identity's path as it is: a binary, or a debug file.
struct binary *binary_open_named(const struct dso_query *query);
void binary_close(struct binary *binary);

// Why no address can be named, and what would help; both NULL if a usable file was found.
const char *binary_problem(const struct binary *binary);
const char *binary_remedy(const struct binary *binary);

// Each has a NULL file if there is none. The first call for the debug file searches for it.
struct found_file binary_runtime_file(const struct binary *binary);
struct found_file binary_debug_file(struct binary *binary);
