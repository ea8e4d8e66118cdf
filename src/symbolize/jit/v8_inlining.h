// Finds the script of each line in V8's optimized code.
//
// V8 gives inlined code its own line and column, but mostly the file of the function around it. An
// inlined function was hot, so the dump mostly has its own code too, with the same positions. That
// shows which script is meant. A line that nothing accounts for is left out.
#pragma once

#include "base/hash_map.h"
#include "base/interner.h"
#include "symbolize/jit/jit_lines.h"

// Zero-initialised is empty.
struct v8_inlining {
    struct interner scripts;
    struct hash_map function_numbers; // by script and start
    VECTOR(struct v8_function) functions;
    struct hash_map claim_numbers; // by position and function; the latest is under function 0
    VECTOR(struct v8_claim) claims;
};

// Notes the positions of one piece of code. All baseline code must come first.
void v8_inlining_add(struct v8_inlining *inlining, const char *symbol,
                     const struct jit_lines *lines);
// Sets the files of optimized code's lines, or clears the lines. With nothing added, that keeps
// just the lines that follow on from the function's start. The files last as long as `inlining`.
// Returns false if it had to do without the function's baseline code.
bool v8_inlining_correct(struct v8_inlining *inlining, const char *symbol, struct jit_lines *lines);
void v8_inlining_deinit(struct v8_inlining *inlining);
