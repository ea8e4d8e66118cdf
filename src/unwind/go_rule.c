#include "unwind/go_rule.h"

#include "base/text.h"

// A signal handler makes these look as if the interrupted instruction had called them.
static bool is_injected_call(const char *name)
{
    return text_starts_with(name, "runtime.asyncPreempt.") ||
           text_equal(name, "runtime.asyncPreempt") || text_equal(name, "runtime.sigpanic0") ||
           text_equal(name, "runtime.sigpanic");
}

static enum rule_kind kind_of(const struct go_stack_use *use, const struct architecture *arch)
{
    // Go's own tracebacks stop in its signal handler, though that has a caller.
    if (use->is_top_frame && !strstr(use->name, "igtramp"))
        return RULE_ROOT;
    if (use->writes_sp)
        return RULE_STACK_SWITCH;
    if (!is_injected_call(use->name))
        return RULE_NORMAL;
    // With a link register, the handler also pushes a frame that no table describes.
    return arch->link == NO_REGISTER ? RULE_SIGNAL : RULE_STACK_SWITCH;
}

bool go_rule_read(const struct go_table *table, const struct architecture *arch, uint64_t address,
                  struct frame_rule *rule)
{
    struct go_stack_use use;
    if (!go_table_find_stack_use(table, address, &use))
        return false;
    frame_rule_at_entry(arch, rule);
    rule->kind = (uint16_t)kind_of(&use, arch);
    rule->cfa.offset += use.frame_size;
    // Go saves the link register at the bottom of a frame.
    if (arch->link != NO_REGISTER && use.frame_size)
        rule->return_address =
            (struct value_rule){.kind = SAVED_AT_CFA, .offset = -rule->cfa.offset};
    return true;
}
