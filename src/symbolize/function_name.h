// Turns raw symbols into the names by which builds are compared.
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

// The length of `symbol` without its version (@GLIBC_2.2.5) and clone suffixes (.part.0, .cold,
// .llvm.123). Copies of one function agree in that many bytes. A PLT entry's @plt stays.
size_t symbol_base_length(const char *symbol);
// The same, and also without the number that OCaml gives each function anew in every build.
size_t symbol_stem_length(const char *symbol);

// Appends the name as functions.name has it: demangled (C++, Rust, D, OCaml) and qualified, without
// return type, parameters, clone suffix, version or hash.
void function_name_append(struct buffer *out, const char *symbol);
// The same, but a C++ or D function keeps its parameters.
void function_signature_append(struct buffer *out, const char *symbol);

// Whether the symbol follows the mangling of C++, Rust or D.
bool symbol_is_mangled(const char *symbol);
bool symbol_is_rust(const char *symbol);
// Whether a C++ symbol may be, or mention, something static or in an anonymous namespace. Any other
// stands for the same function in every unit.
bool symbol_mentions_internal(const char *symbol);

// gcc's DWARF gives constructors and destructors a linkage name that no symbol has, with C4 or D4.
// For such a name, appends the symbol that does the work, with C2 or D2, and returns true.
bool constructor_symbol_append(struct buffer *out, const char *linkage_name);
