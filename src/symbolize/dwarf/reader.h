// A workspace's access to the DIEs.
#pragma once

#include "symbolize/dwarf/model.h"

// False if libdw refuses the DWARF.
bool reader_open(struct reader *reader);
// Forgets everything, so that the reader can be opened again.
void reader_close(struct reader *reader);

// Call it before reading in a unit, given by any pointer that stands for it. After every few units
// it releases what was read from the disk cache, which keeps the resident set small.
void reader_note_unit(struct reader *reader, const void *unit);

// The DIE whose children describe the unit: for a skeleton, the one in its .dwo or .dwp file.
enum unit_problem reader_unit_die(struct reader *reader, const struct unit *unit, Dwarf_Die *die);
// The DIE of a function or an inlined call.
bool reader_scope_die(struct reader *reader, const struct unit *unit,
                      const struct code_scope *scope, Dwarf_Die *die);
// False for a unit's own DIE.
bool reader_parent(struct reader *reader, Dwarf_Die *die, Dwarf_Die *parent);

// The same for a DIE in every reader, and different for all the DIEs that one unit refers to.
uint64_t die_key(const struct reader *reader, Dwarf_Die *die);

// Moves `die` to what `attribute` refers to; false if it has none.
bool die_follow(Dwarf_Die *die, unsigned attribute);
// Moves `die` to the one abstract DIE that all copies of its function refer to.
void die_move_to_origin(Dwarf_Die *die);

// These also look at the DIE's origin and declaration. NULL or 0 if there is no such attribute.
Dwarf_Attribute *die_attribute(Dwarf_Die *die, unsigned attribute, Dwarf_Attribute *value);
const char *die_text(Dwarf_Die *die, unsigned attribute);
const char *die_linkage_name(Dwarf_Die *die);
uint64_t die_number(Dwarf_Die *die, unsigned attribute);

// Adds the DIE's address ranges, but not those of code that the linker dropped. Returns whether
// there were any.
bool die_add_ranges(const struct debug_info *info, Dwarf_Die *die, struct range_index *index,
                    size_t value);
// Where a skeleton's split file was written, or NULL. The caller frees it.
char *split_file_path(Dwarf_Die *skeleton);
