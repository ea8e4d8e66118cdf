// Finds the unit that describes an address, and its lines.
#pragma once

#include "symbolize/dwarf/model.h"

// Lists the units. False if the list is cut short by damage.
bool units_index(struct reader *reader);
void units_deinit(struct debug_info *info);

// NULL if no unit covers the address.
struct unit *unit_at(struct reader *reader, uint64_t address);
const struct line_table *unit_lines(struct reader *reader, struct unit *unit);
// The path of one of the unit's files, kept by the reader's workspace; or NULL.
const char *unit_file_path(struct reader *reader, struct unit *unit, uint32_t file);
