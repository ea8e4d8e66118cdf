// The kernel writes a file's changes to disk only when it is synced, or after half a minute. A
// large transaction would then wait for all of them at its end. This thread has them written
// meanwhile.
#pragma once

// Takes over the two descriptors, of which either may be -1.
struct writeback *writeback_start(int database, int log);
void writeback_stop(struct writeback *writeback); // takes NULL too
