// Adds up the cost of the annotated functions' lines and instructions over a scope's profiles.
#pragma once

#include "report/annotate/annotation.h"
#include "report/selection/scope.h"

// Fails if no sample has such a function. The builds end up costliest first.
MUST_CHECK struct error *annotation_count(struct annotation *annotation, struct scope *scope);
