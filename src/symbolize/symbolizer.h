// Names code: function, file, line and inline stack. One symbolizer serves all the profiles of a
// run, from any thread, so that a binary's debug info is read once. Each address is resolved once.
#pragma once

#include "search/binary.h"
#include "search/identity.h"

struct symbolizer_options {
    struct search_options search; // its strings must outlive the symbolizer
    bool no_inline;               // one frame an address: the outer function, at its own line
    bool describes_sources;       // give each frame its source_evidence
    unsigned thread_count;
    size_t memory_budget; // in bytes, for the debug info of binaries that no profile is using
};

// What tells whether a source file is the one that was compiled. NULL or 0 where unknown.
struct source_evidence {
    const uint8_t *md5; // 16 bytes
    // The function's name in the source and its first line, if that is in the frame's file.
    const char *declared_name;
    uint32_t declared_line;
};

// NULL, or line 0, where unknown.
struct source_frame {
    const char *name;         // as functions.name has it
    const char *linkage_name; // the raw symbol
    const char *file;
    uint32_t line;
    bool is_folded; // the name lists several functions: see folding.h
    // For a C or C++ function that is local to its unit, the file that defines it. "" for others.
    const char *local_to;
    const struct source_evidence *evidence; // only with describes_sources, and from DWARF
};

struct resolution {
    const struct source_frame *frames; // innermost first; all but the last are inlined
    uint32_t frame_count;
    bool has_address;
    uint64_t address;
};

// How a dso's symbols were found, or why not: the columns of `dsos`. All may be NULL.
struct symbol_report {
    const char *source, *path, *problem, *remedy;
    bool lacks_only_lines; // so the problem is not why an address has no name
    int64_t written_at_ns; // of a perf map or jitdump that the user did not point to; else 0
};
#define PROBLEM_ONLY_KALLSYMS "only kallsyms was found, which has no lines"

struct symbolizer;
// One profile's use of one dso. It belongs to one thread, and what it gives lasts until it closes.
struct dso_symbols;

struct lookup {
    struct dso_symbols *symbols; // NULL resolves to nothing
    uint64_t file_offset;
    struct resolution result;
};

struct symbolizer *symbolizer_new(const struct symbolizer_options *options);
void symbolizer_free(struct symbolizer *symbolizer);

// Copies its arguments and returns at once; workers start to find and index the files.
struct dso_symbols *dso_symbols_open(struct symbolizer *symbolizer, const struct dso_origin *origin,
                                     const struct dso_identity *identity);
// A binary or debug file that the user named. Its lookups take ELF addresses for file offsets.
struct dso_symbols *dso_symbols_open_file(struct symbolizer *symbolizer, const char *path);
void dso_symbols_close(struct dso_symbols *symbols); // takes NULL too

// Says that this offset will be looked up, so that workers can start on it. Cheap, and optional.
void dso_symbols_expect(struct dso_symbols *symbols, uint64_t file_offset);

// Fills in every result, on all the workers.
void symbolizer_resolve(struct symbolizer *symbolizer, struct lookup *lookups, size_t count);

// The report is complete once the dso's lookups are resolved.
struct symbol_report dso_symbols_report(struct dso_symbols *symbols);

// For unwinding. Waits for the search but not for the debug info. NULL if no ELF file was found.
struct binary *dso_symbols_binary(struct dso_symbols *symbols);
