// The header of a recording, and for a file, the attrs and feature sections that it points to.
#pragma once

#include "perfdata/file/metadata.h"
#include "perfdata/fingerprint.h"
#include "perfdata/read_stats.h"

struct file_header {
    bool is_pipe;         // perf's pipe format, even if it was saved to a file
    bool has_other_files; // the records go on in data.0, data.1 and so on
    uint64_t data_start, data_end;
    bool is_data_cut; // the file ends before its records should
};

// Whether `start`, an input's first bytes, is perf's magic number; and if so, in which byte order.
bool has_perf_magic(struct span start, bool *swapped);
bool has_pipe_header(struct span start);

// `content` is all of a file, or the first bytes of a live pipe, and has perf's magic number.
MUST_CHECK struct error *file_header_read(struct file_header *header, struct span content,
                                          struct metadata *metadata,
                                          struct fingerprint *fingerprint,
                                          struct read_stats *stats);
