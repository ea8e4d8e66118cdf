// The cost of some functions by line and by instruction, for each build that has them.
#pragma once

#include "elf/arch.h"
#include "profile/profile.h"
#include "store/store.h"

struct code_costs {
    struct cost self, total;
    // How often this code occurs in the stack that is being counted. Only its outermost occurrence
    // adds to `total`.
    uint32_t depth;
};

// A line of an annotated function, or of a function that is inlined at another site.
struct site {
    uint32_t parent_id;     // 0 for a line of an annotated function
    uint32_t file_id;       // 0 if unknown
    uint32_t line;          // 0 if unknown
    uint32_t declared_line; // where its function begins; 0 if unknown
    const char *function;   // without template arguments; NULL if unknown
    struct code_costs costs;
};

struct instruction {
    uint64_t offset; // in the dso
    uint64_t address;
    const char *part;       // the symbol around it; NULL if the code was not found
    const char *text;       // likewise
    uint32_t file_id, line; // of the innermost frame
    const char *function;   // likewise
    bool is_annotated;      // it belongs to an annotated function, not only to the same symbol
    struct code_costs costs;
};

enum source_state {
    SOURCE_UNSOUGHT,
    SOURCE_MISSING,
    SOURCE_REFUSED, // it is not ours to show: see source_access.h
    SOURCE_CHANGED,
    SOURCE_NEWER,    // than the build, as a fresh copy is
    SOURCE_UNPROVEN, // nothing speaks against it
    SOURCE_VERIFIED, // by its checksum
};

// A function whose name should be at a line.
struct declaration {
    const char *function;
    uint32_t line;
};

struct source_file {
    const char *path; // as the profile has it
    // What the build tells of it.
    const char *debug_path; // the file here whose debug info names it; NULL if none does
    bool is_debug_file_downloaded, has_md5;
    uint8_t md5[16];
    uint32_t last_line; // the highest that the profiles mention
    struct declaration declaration;

    enum source_state state;
    const char *found_path;     // NULL if it is missing
    const char *remark;         // what is known of it, and what would help
    VECTOR(const char *) lines; // printable; empty unless it may be shown
};

struct annotated_function {
    const char *name;
    struct code_costs costs;
};

// One binary. Ids count from 1, as in a profile.
struct build {
    const char *name, *build_id_text;
    const char *problem, *remedy; // why the profile lacks lines
    enum dso_kind kind;
    enum cpu_arch arch;
    struct build_id build_id;
    id_list profiles;
    int64_t recorded_at_ns; // when the first of the recordings ended
    bool is_from_this_machine;

    // These three are open only while one profile's use of the build is counted.
    struct dso_symbols *symbols;
    struct symbol_report report;
    struct machine_code *code;

    struct code_costs costs;
    VECTOR(struct annotated_function) functions;
    VECTOR(struct site) sites; // a parent comes before its children
    VECTOR(struct source_file) files;
    VECTOR(struct instruction) instructions;
    const char *code_problem; // why instructions have no text

    struct interner function_names, paths, site_keys;
    struct hash_map instruction_ids; // see machine_code.c
    struct interner text;
};

struct annotation {
    // What to annotate.
    const char *function, *dso; // either may be NULL
    bool wants_instructions;
    struct symbolizer *symbolizer; // must describe sources, and outlive the annotation

    // What annotation_count finds.
    char *hottest_function, *hottest_dso; // if no function was named
    struct interner build_keys;
    VECTOR(struct build) builds;
};

void annotation_init(struct annotation *annotation, const char *function, const char *dso,
                     bool wants_instructions, struct symbolizer *symbolizer);

// Notes what the debug info says of a frame's file, and gives the file's id.
uint32_t build_learn_file(struct build *build, const struct source_frame *frame);

// The id of a stored frame's site. `now` is what the binary says of the frame's location.
uint32_t build_add_site(struct build *build, uint32_t parent_id, const struct source_frame *frame,
                        const struct resolution *now);
uint32_t build_add_function(struct build *build, const char *name);

// Whether a function of this name is being annotated.
bool annotation_covers(const struct annotation *annotation, const char *name);

void annotation_deinit(struct annotation *annotation);
