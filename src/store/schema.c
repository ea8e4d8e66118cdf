#include "store/schema.h"

#include "generated/schema.inc"
