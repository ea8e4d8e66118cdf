#include "unwind/rule_cache.h"

bool rule_cache_place(struct rule_cache *cache, const struct code_finder *finder, uint64_t address,
                      struct unwind_place *place)
{
    *place = (struct unwind_place){0};
    struct mapped_code code;
    if (!finder->inspect(finder->context, address, &code))
        return false;
    struct binary *binary = code.binary;
    place->is_in_file = code.kind == DSO_FILE;
    place->is_in_vdso = code.kind == DSO_VDSO;
    if (code.eh_frame.size || code.dotnet_method.size || code.is_python_trampoline) {
        place->address = code.file_offset - code.code_offset;
        place->image_number = hash_map_number(&cache->image_numbers, code.code_offset, code.dso_id);
    } else if (binary && binary_address(binary, code.file_offset, &place->address)) {
        place->image_number = hash_map_number(&cache->image_numbers, (uintptr_t)binary, 0);
    } else {
        return true;
    }
    if (place->image_number > cache->images.count)
        vector_push(&cache->images, binary ? code_image_open(binary, cache->arch)
                                           : code_image_open_jit(&code, cache->arch));
    place->image = cache->images.items[place->image_number - 1];
    return true;
}

const struct frame_rule *rule_cache_fill(struct rule_cache *cache, const struct code_finder *finder,
                                         uint32_t location, uint64_t address)
{
    struct frame_rule rule = {.kind = RULE_MISSING};
    struct unwind_place place;
    if (rule_cache_place(cache, finder, address, &place) && place.image)
        code_image_rule(place.image, place.address, &rule);

    uint32_t id = intern_bytes(&cache->rules, &rule, frame_rule_size(&rule));
    while (cache->by_location.count <= location)
        vector_push(&cache->by_location, NULL);
    return cache->by_location.items[location] =
               (const struct frame_rule *)interner_text(&cache->rules, id);
}

const struct frame_rule *rule_cache_get_by_place(struct rule_cache *cache,
                                                 const struct unwind_place *place)
{
    static const struct frame_rule missing = {.kind = RULE_MISSING};
    if (!place->image)
        return &missing;
    uint32_t *id = hash_map_at(&cache->by_place, place->address, place->image_number);
    if (!*id) {
        struct frame_rule rule;
        code_image_rule(place->image, place->address, &rule);
        *id = intern_bytes(&cache->rules, &rule, frame_rule_size(&rule));
    }
    return (const struct frame_rule *)interner_text(&cache->rules, *id);
}

enum return_kind rule_cache_return_kind(struct rule_cache *cache, const struct code_finder *finder,
                                        uint32_t location, uint64_t return_address)
{
    while (cache->return_kinds.count <= location)
        vector_push(&cache->return_kinds, 0);
    uint8_t *kind = &cache->return_kinds.items[location];
    struct unwind_place place;
    if (!*kind)
        *kind = rule_cache_place(cache, finder, return_address - 1, &place) && place.image
                    ? (uint8_t)code_image_return_kind(place.image, place.address + 1)
                    : RETURN_AFTER_CALL;
    return *kind;
}

void rule_cache_deinit(struct rule_cache *cache)
{
    vector_each (image, &cache->images)
        code_image_close(*image);
    vector_deinit(&cache->images);
    hash_map_deinit(&cache->image_numbers);
    interner_deinit(&cache->rules);
    vector_deinit(&cache->by_location);
    vector_deinit(&cache->return_kinds);
    hash_map_deinit(&cache->by_place);
    hash_map_deinit(&cache->return_sites);
}
