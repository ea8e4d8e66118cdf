// Downloads files from the servers that DEBUGINFOD_URLS names. The client library is loaded on
// first use, because it brings in curl and TLS, which would slow down every start.
#pragma once

#include "elf/build_id.h"

// The library would wait three times 90 seconds for a silent server. This makes it once 30, unless
// the user chose otherwise. It changes the environment, so call it before any thread starts.
void debuginfod_limit_waiting(void);

bool debuginfod_is_configured(void);

// Gives the path of the file in the client's cache, which the caller frees. Returns 0 or an errno
// value: ENOENT if no server has the file, ETIME if they were too slow, ELIBACC without the
// library.
int debuginfod_download(const struct build_id *id, bool wants_executable, char **path);
// The same for a source file of that build, by its absolute path in the debug info.
int debuginfod_download_source(const struct build_id *id, const char *source, char **path);
