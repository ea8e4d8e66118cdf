#include "cli/options/target_options.h"

#include "cli/message.h"

const struct option_spec target_option_specs[] = {
    {"schema", 0, "NAME", "the PostgreSQL schema (default: the connection's current one)"},
    {0},
};

void target_note_waiting(const char *name, const char *state)
{
    message_note("%s %s: waiting for it", name, state);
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
