// Spells out a function's name from the DIEs around it, for one that has no symbol to demangle.
#pragma once

#include "symbolize/dwarf/model.h"

// Such as "(anonymous namespace)::Parser::next" or "main::{lambda at line 7}::operator()". The
// reader's workspace keeps it.
const char *qualified_name(struct reader *reader, Dwarf_Die *function);
