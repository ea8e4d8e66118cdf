// Walks one file of a recording in file order. It frames and decompresses the records, acts on the
// recorder's own, and queues the kernel's as runs without decoding them.
#pragma once

#include "base/buffer.h"
#include "perfdata/aux_data.h"
#include "perfdata/file/decompressor.h"
#include "perfdata/file/input.h"
#include "perfdata/file/metadata.h"
#include "perfdata/fingerprint.h"
#include "perfdata/order/loss_spans.h"
#include "perfdata/order/run_queue.h"
#include "perfdata/read_stats.h"

// What the scanners of one recording fill.
struct scan {
    struct metadata metadata;
    struct fingerprint fingerprint;
    struct read_stats stats;
    struct loss_spans losses;
    struct block_pool pool;
    struct run_queue queue;
    struct aux_data aux;
};

// A sequence of records: those of the file, or those that its compressed records hold.
struct feed {
    struct block *block;
    size_t parsed, filled; // positions in the block
    uint64_t payload_left; // bytes that belong to the last record but lie outside its size
    bool is_payload_tracing_data, is_payload_aux_chunk;
};

struct scanner {
    struct scan *scan;
    struct input_file input;
    char *part; // the file's name within a directory, or NULL
    struct feed outer, inner;
    struct decompressor decompressor;
    struct buffer tracing_data;

    struct run run; // the one that is growing, if it has a block
    uint64_t last_key;

    uint64_t latest_time;
    uint64_t latest_time_at_mark; // at the last round marker, or step in a ring buffer's file
    uint64_t safe_time;           // no record up to this time should be still to come
    bool is_one_ring_buffer;      // and so nearly in order, but without round markers
    bool keeps_pages;             // what it scans is about to be read, so it stays in memory

    bool is_pipe, is_data_cut;
    bool has_finished_init, has_sample_in_round, has_closed_round_of_samples;
    bool is_done;
};

// Starts on the records from `start` to `end` of a mapped input, or on the rest of a live one. The
// scanner must be zero but for `scan`, `input`, `part` and the flags that describe the input.
void scanner_start(struct scanner *scanner, uint64_t start, uint64_t end, size_t number,
                   size_t file_count);

// Scans a few hundred kilobytes, or what a live pipe has at hand. An error refuses the recording.
MUST_CHECK struct error *scanner_step(struct scanner *scanner);

void scanner_deinit(struct scanner *scanner);
