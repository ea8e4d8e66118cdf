// Hands machine code to libipt, whose fast path works only on sections of files. Code also comes
// from the vdso, a patched kernel or a compressed file, so each region is copied to a file in
// memory. All the decoders of a trace share these. Zero-initialised is empty.
#pragma once

#include "base/hash_map.h"
#include "base/vector.h"
#include "trace/pt/code_source.h"

struct pt_image;

struct code_sections {
    struct pt_image_section_cache *cache;
    struct hash_map numbers; // by a region's bytes and size
    VECTOR(int) descriptors; // negative where the copy failed
};

// Does nothing if that fails or is not worth it: libipt then goes on asking for each instruction.
void code_sections_add(struct code_sections *sections, struct pt_image *image,
                       struct code_region region);

// No image may hold any of the sections. Afterwards they are empty again.
void code_sections_deinit(struct code_sections *sections);
