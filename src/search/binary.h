// The files found for one ELF binary: the one that ran, a separate debug file, or both.
// These functions may be called from any thread.
#pragma once

#include "base/cursor.h"

#include <stdatomic.h>

struct binary;

// The ELF virtual address of a file offset. False if the files at hand do not settle it.
bool binary_address(const struct binary *binary, uint64_t file_offset, uint64_t *address);

// The whole file that ran; empty if only a debug file was found.
struct span binary_runtime_image(const struct binary *binary);

// An ELF image for libdw whose .debug_frame is not compressed, from whichever file has that
// section; empty if none has. The first call may search for the debug file.
struct span binary_debug_frame_image(struct binary *binary);

// For the unwinder, which sets it once it has found no damage in the file's .eh_frame. A batch
// then checks a binary once, and not for each recording.
atomic_bool *binary_has_sound_eh_frame(struct binary *binary);
