// Where the DWARF says that functions are defined.
#pragma once

#include "symbolize/dwarf/model.h"

// The file that defines a function, without "." and ".." so that it is spelled alike in all units.
// `unit` refers to the function. The reader's workspace keeps the path. NULL if it is unknown.
const char *definition_file(struct reader *reader, struct unit *unit, Dwarf_Die *function);

// Adds the names of the functions that a unit defines, whether or not their code was kept. An alias
// has no definition.
void definitions_of_unit(struct reader *reader, const struct unit *unit, struct interner *names);
// The same for all units. The first call is slow.
const struct interner *all_definitions(struct reader *reader);
