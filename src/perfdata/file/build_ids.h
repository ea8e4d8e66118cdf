// The build ids that a recording lists by path. perf reads them when the recording ends. If a file
// was replaced meanwhile, the listed id fits only one version, and nothing says which.
#pragma once

#include "base/interner.h"
#include "perfdata/format.h"
#include "perfdata/record.h"

// Zero-initialised is empty.
struct build_id_table {
    struct interner paths;
    struct hash_map numbers; // of the entries, by path and machine
    VECTOR(struct listed_path) entries;
    uint64_t withheld_count; // mappings that did not get the id of their path
    const char *first_withheld;
    bool has_given_too_soon; // an id was given out, and a mapping noted later puts it in doubt
};

// Adds one entry, of the feature section or of a pipe. False if it is malformed.
bool build_id_table_add(struct build_id_table *table, const struct raw_record *entry);
bool build_id_table_add_section(struct build_id_table *table, struct cursor section);

// Notes a mapping's inode and build id, to detect replaced files. Call it before any look-up.
void build_id_table_note_mapping(struct build_id_table *table, const struct record *mmap);

// Gives a mapping that has no build id the listed one, unless that may be another file's.
void build_id_table_complete(struct build_id_table *table, struct record *mmap);

void build_id_table_deinit(struct build_id_table *table);
