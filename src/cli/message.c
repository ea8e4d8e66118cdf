#include "cli/message.h"

#include "base/text.h"

#include <stdio.h>
#include <unistd.h>

static bool is_quiet;
static bool shows_progress; // guarded by the lock of stderr

void message_be_quiet(void)
{
    is_quiet = true;
}

void message_end_progress(void)
{
    flockfile(stderr);
    if (shows_progress)
        fputs("\r\033[K", stderr);
    shows_progress = false;
    funlockfile(stderr);
}

static void print_line(const char *prefix, const char *format, va_list arguments)
{
    SCOPED(buffer_deinit) struct buffer raw = {0};
    SCOPED(buffer_deinit) struct buffer line = {0};
    buffer_vprintf(&raw, format, arguments);
    text_append_printable(&line, raw.bytes, raw.size);
    flockfile(stderr);
    message_end_progress();
    fprintf(stderr, "%s%s\n", prefix, buffer_text(&line));
    funlockfile(stderr);
}

void message_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line("perf2db: ", format, arguments);
    va_end(arguments);
}

void message_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_line("", format, arguments);
    va_end(arguments);
}

void message_note(const char *format, ...)
{
    if (is_quiet)
        return;
    va_list arguments;
    va_start(arguments, format);
    print_line("", format, arguments);
    va_end(arguments);
}

void message_progress(double fraction, const char *text)
{
    static const char full[] = "##############################";
    if (is_quiet || !isatty(STDERR_FILENO))
        return;
    const int width = sizeof full - 1;
    flockfile(stderr);
    if (fraction < 0)
        fprintf(stderr, "\r%s\033[K", text);
    else
        fprintf(stderr, "\r[%-*.*s] %3.0f%% %s\033[K", width, (int)(fraction * width), full,
                fraction * 100, text);
    shows_progress = true;
    funlockfile(stderr);
}
