#include "cli/options/target_options.h"

#include "cli/message.h"
#include "profile/derive.h"

const struct option_spec target_option_specs[] = {
    {"schema", 0, "NAME", "the PostgreSQL schema (default: the connection's current one)"},
    {0},
};

static void note_waiting(const char *name, const char *state)
{
    message_note("%s %s: waiting for it", name, state);
}

static void show_note(bool is_warning, const char *text)
{
    if (is_warning)
        message_error("%s", text);
    else
        message_note("%s", text);
}

struct store_options target_options(const struct arguments *arguments, const char *target,
                                    enum store_access access)
{
    return (struct store_options){
        .target = target,
        .schema = arguments_value(arguments, "schema"),
        .access = access,
        .keeps_secrets = arguments_has(arguments, "keep-secrets"),
        .on_wait = note_waiting,
        .on_note = show_note,
        .derive = profile_derive,
    };
}

struct error *target_open(const struct arguments *arguments, enum store_access access,
                          struct store **store)
{
    struct store_options options = target_options(arguments, arguments->operands.items[0], access);
    return store_open(&options, store);
}
