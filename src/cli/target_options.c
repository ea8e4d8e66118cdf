#include "cli/target_options.h"

#include <string.h>

const struct option_spec target_option_specs[] = {
    {"schema", 0, "NAME", "the PostgreSQL schema (default: the connection's current one)"},
    {0},
};

struct error *target_open(const struct arguments *arguments, enum store_access access,
                          struct store **store)
{
    struct store_options options = {
        .target = arguments->operands.items[0],
        .schema = arguments_value(arguments, "schema"),
        .access = access,
    };
    return store_open(&options, store);
}

struct error *label_parse(const char *text, struct label *label)
{
    const char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return error_new("a label is written KEY=VALUE, not '%s'", text);
    *label = (struct label){xstrndup(text, (size_t)(equals - text)), equals + 1};
    return NULL;
}
