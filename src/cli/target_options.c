#include "cli/target_options.h"

#include "cli/message.h"

#include <string.h>

const struct option_spec target_option_specs[] = {
    {"schema", 0, "NAME", "the PostgreSQL schema (default: the connection's current one)"},
    {0},
};

void target_note_waiting(const char *name)
{
    message_note("%s is in use by another program: waiting for it", name);
}

struct error *target_open(const struct arguments *arguments, enum store_access access,
                          struct store **store)
{
    struct store_options options = {
        .target = arguments->operands.items[0],
        .schema = arguments_value(arguments, "schema"),
        .access = access,
        .on_wait = target_note_waiting,
    };
    return store_open(&options, store);
}

struct error *label_parse(const char *text, struct label *label)
{
    const char *equals = strchr(text, '=');
    size_t key_length = equals ? (size_t)(equals - text) : 0;
    // A database's URI in the wrong place is neither shown nor stored: it may hold a password.
    if (store_target_is_remote(text) && (!key_length || memchr(text, ':', key_length)))
        return error_new("a label is written KEY=VALUE, and this is a URI");
    if (!key_length)
        return error_new("a label is written KEY=VALUE, not '%s'", text);
    *label = (struct label){xstrndup(text, key_length), equals + 1};
    return NULL;
}
