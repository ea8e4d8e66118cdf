// Profile ids and labels, which all commands spell alike.
#pragma once

#include "cli/command.h"
#include "store/store.h"

// Adds the ids of each `option`, which has commas between them. If `takes_all` is not NULL, the
// value "all" is allowed, and sets it.
MUST_CHECK struct error *ids_parse_option(id_list *ids, const struct arguments *arguments,
                                          const char *option, bool *takes_all);

// Adds a copy of KEY=VALUE.
MUST_CHECK struct error *labels_parse(label_list *labels, const char *text);
// The same for each `option`.
MUST_CHECK struct error *labels_parse_option(label_list *labels, const struct arguments *arguments,
                                             const char *option);
void labels_deinit(label_list *labels);
