// Every command. Each is defined in the file named after it.
#pragma once

#include "cli/command.h"

extern const struct command import_command;
extern const struct command list_command;
extern const struct command label_command;
extern const struct command delete_command;
extern const struct command compact_command;
extern const struct command upgrade_command;
extern const struct command symbolize_command;
extern const struct command query_command;
extern const struct command flamegraph_command;
extern const struct command export_command;
extern const struct command annotate_command;
extern const struct command resolve_command;
