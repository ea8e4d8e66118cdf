// Builds a text file into the program, so that the binary needs nothing from the checkout.
#pragma once

// Defines the C string `name`. `path` starts at the project's root; the Makefile must name it as a
// prerequisite of the object.
#define EMBED_TEXT(name, path)                                                                     \
    __asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection");       \
    extern const char name[] __attribute__((visibility("hidden"))) // NOLINT(bugprone-macro-*)
