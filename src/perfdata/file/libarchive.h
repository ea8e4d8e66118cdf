// libarchive brings libxml2, ICU and the C++ library, which a plain recording has no need of. So it
// is loaded on first use, and called as libarchive.read_new() for archive_read_new().
#pragma once

#include "base/error.h"

#include <archive.h>
#include <archive_entry.h>

// clang-format off
#define LIBARCHIVE_FUNCTIONS(F) \
    F(entry_filetype) F(entry_hardlink) F(entry_mtime) F(entry_mtime_nsec) F(entry_pathname) \
    F(entry_symlink) F(error_string) F(filter_count) F(format) F(read_data) F(read_free) \
    F(read_new) F(read_next_header) F(read_open) F(read_open_memory) F(read_support_filter_bzip2) \
    F(read_support_filter_gzip) F(read_support_filter_lz4) F(read_support_filter_xz) \
    F(read_support_filter_zstd) F(read_support_format_raw) F(read_support_format_tar) \
    F(read_support_format_zip_streamable)
// clang-format on

struct libarchive {
#define DECLARE(name) __typeof__(archive_##name) *name; // NOLINT(bugprone-macro-parentheses)
    LIBARCHIVE_FUNCTIONS(DECLARE)
#undef DECLARE
};

extern struct libarchive libarchive;

MUST_CHECK struct error *libarchive_load(void);
