// Takes apart the symbols that JIT runtimes write, so that the tiers of one function get one name.
#pragma once

#include "base/buffer.h"
#include "symbolize/text_range.h"

enum jit_runtime {
    RUNTIME_UNKNOWN,
    RUNTIME_V8,
    RUNTIME_PYTHON,
    RUNTIME_RUBY,
    RUNTIME_PHP,
    RUNTIME_JULIA,
    RUNTIME_ERLANG,
    RUNTIME_HOTSPOT,
    RUNTIME_JVMTI,
    RUNTIME_DOTNET,
};

// The parts of a symbol. Those that it lacks are empty.
struct jit_name {
    enum jit_runtime runtime;
    struct text_range tier; // V8 only
    struct text_range type, function;
    // These tell apart the functions that share a name.
    struct text_range parameters;     // with their parentheses
    struct text_range file, position; // the position is LINE or LINE:COLUMN
    struct text_range serial; // a number that the runtime gave it, which differs from run to run
};

// The runtime is RUNTIME_UNKNOWN, and `function` the whole symbol, if its form is not known.
struct jit_name jit_name_parse(const char *symbol);
// Whether two symbols differ in no more than their tier.
bool jit_symbols_are_one_function(const char *a, const char *b);

// Appends the name that functions.name has unless another function shares it.
void jit_name_append(struct buffer *out, const struct jit_name *name);
// For a function without a name of its own, as jit_name_append, but with the last `file_length`
// bytes of its file in place of the file's last part. False, with nothing appended, for others.
bool jit_name_append_nameless(struct buffer *out, const struct jit_name *name, size_t file_length);
// Appends the parameters as the language writes them.
void jit_name_append_parameters(struct buffer *out, const struct jit_name *name);

// Whether it is from V8's baseline compiler, or from one of its optimizing ones, which inline.
bool jit_name_is_baseline(const struct jit_name *name);
bool jit_name_is_optimized(const struct jit_name *name);
bool jit_name_is_from_maglev(const struct jit_name *name); // the quicker of the optimizing ones
