// When perf2db itself crashes, prints where: each frame's binary and address, and the `resolve`
// commands that name them. The process then ends by the same signal, so a core is still dumped.
#pragma once

// Call it first in main. A signal that has a handler already, such as a sanitizer's, keeps it.
void crash_backtrace_install(void);
