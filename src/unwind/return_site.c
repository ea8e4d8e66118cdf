#include "unwind/return_site.h"

static enum rule_kind rule_kind_at(struct code_image *image, uint64_t address)
{
    struct frame_rule rule;
    code_image_rule(image, address, &rule);
    return rule.kind;
}

static enum return_site examine(struct code_image *image, uint64_t last_byte)
{
    struct call_site call;
    if (!code_image_call_at(image, last_byte, &call))
        return SITE_UNSEEN;
    if (call.kind == CALL_NONE) // the kernel calls signal handlers
        return rule_kind_at(image, last_byte) == RULE_SIGNAL ? SITE_PLAUSIBLE : SITE_NO_CALL;
    uint64_t target = last_byte + 1 + (uint64_t)call.displacement;
    return call.kind == CALL_INDIRECT || code_image_is_plt(image, target) ||
                   rule_kind_at(image, target) == RULE_MISSING
               ? SITE_PLAUSIBLE
               : SITE_FOREIGN;
}

enum return_site return_site_of(struct rule_cache *rules, const struct code_finder *finder,
                                uint64_t *return_address, struct unwind_place *place)
{
    for (const uint8_t *bits = rules->arch->va_bits; *bits; bits++) {
        uint64_t address = low_bits(*return_address, *bits);
        if (!rule_cache_place(rules, finder, address - 1, place))
            continue;
        *return_address = address;
        if (!place->image)
            return SITE_UNSEEN;
        uint32_t *site = hash_map_at(&rules->return_sites, place->address, place->image_number);
        if (!*site)
            *site = examine(place->image, place->address);
        return *site;
    }
    return SITE_NO_CALL;
}
