#include "cli/options/profile_options.h"

#include "base/text.h"
#include "store/labels.h"

static struct error *parse_ids(id_list *ids, const char *option, const char *text)
{
    SCOPED(buffer_deinit) struct buffer copy = {0};
    buffer_append_text(&copy, text);
    for (char *rest = buffer_text(&copy); rest;)
        if (!text_to_integer(strsep(&rest, ","), 1, INT64_MAX, vector_add(ids)))
            return error_new("--%s takes profile ids, not '%s'", option, text);
    return NULL;
}

struct error *ids_parse_option(id_list *ids, const struct arguments *arguments, const char *option,
                               bool *takes_all)
{
    const char *text;
    for (size_t position = 0; (text = arguments_next(arguments, option, &position));) {
        if (takes_all && strcmp(text, "all") == 0)
            *takes_all = true;
        else
            TRY(parse_ids(ids, option, text));
    }
    return NULL;
}

struct error *labels_parse(label_list *labels, const char *text)
{
    const char *equals = strchr(text, '=');
    size_t key_length = equals ? (size_t)(equals - text) : 0;
    // A database's URI in the wrong place is neither shown nor stored: it may hold a password.
    if (store_is_misplaced_target(text) ||
        (store_target_is_remote(text) && (!key_length || memchr(text, ':', key_length))))
        return error_new("a label is written KEY=VALUE, and this is a URI or connection string");
    const char *value = equals ? equals + 1 : "";
    struct label label = {label_trim(text, key_length), label_trim(value, strlen(value))};
    vector_push(labels, label);
    return label.key[0] ? NULL : error_new("a label is written KEY=VALUE, not '%s'", text);
}

struct error *labels_parse_option(label_list *labels, const struct arguments *arguments,
                                  const char *option)
{
    const char *text;
    for (size_t position = 0; (text = arguments_next(arguments, option, &position));)
        TRY(labels_parse(labels, text));
    return NULL;
}

void labels_deinit(label_list *labels)
{
    vector_each (label, labels) {
        free((char *)label->key);
        free((char *)label->value);
    }
    vector_deinit(labels);
}
