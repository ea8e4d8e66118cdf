// Lines for the user, on standard error, from any thread. Control characters are escaped, so text
// from a recording cannot act on the terminal.
#pragma once

#include "base/error.h"

void message_be_quiet(void);

// Prefixed with the program's name, and shown even with --quiet.
PRINTF_LIKE(1) void message_error(const char *format, ...);
// Tells that a result is not all that was asked for, so it is shown even with --quiet.
PRINTF_LIKE(1) void message_warning(const char *format, ...);
// Not shown with --quiet.
PRINTF_LIKE(1) void message_note(const char *format, ...);

// Draws a progress bar if standard error is a terminal; the next message replaces it. A negative
// `fraction` shows the text alone.
void message_progress(double fraction, const char *text);
void message_end_progress(void);
