// What this machine, and the processes alive on it, can tell about a recording.
#pragma once

#include "search/identity.h"

#include <sys/stat.h>

// Whether the recording names this host, architecture and kernel release. One that does not say
// where it was made is not taken to be from here.
bool origin_is_this_machine(const struct dso_origin *origin);
// Whether it names another host, architecture or kernel release.
bool origin_is_another_machine(const struct dso_origin *origin);
// Whether it is from this machine, and ended after the last boot.
bool origin_is_this_boot(const struct dso_origin *origin);

// Whether `pid` is alive here and started before the recording ended, so is the recorded process.
bool process_still_runs(const struct dso_origin *origin, int32_t pid);
bool process_maps_vdso_at(int32_t pid, uint64_t address);
// The pid that a live process has in its own pid namespace; `pid` itself if it is gone.
int32_t process_inner_pid(const struct dso_origin *origin, int32_t pid);
// `path` as a live process sees it, below /proc/PID/root; NULL if it is gone. The caller frees it.
char *process_path(const struct dso_origin *origin, int32_t pid, const char *path);

// `path` below --symfs; NULL without that option. The caller frees it.
char *symfs_path(const struct search_options *search, const char *path);
