#include "unwind/rule_cache.h"

bool rule_cache_place(struct rule_cache *cache, const struct code_finder *finder, uint64_t address,
                      struct unwind_place *place)
{
    *place = (struct unwind_place){0};
    struct binary *binary;
    uint64_t file_offset;
    if (!finder->inspect(finder->context, address, &binary, &file_offset))
        return false;
    if (binary && binary_address(binary, file_offset, &place->address)) {
        place->image_number = hash_map_number(&cache->image_numbers, (uintptr_t)binary, 0);
        if (place->image_number > cache->images.count)
            vector_push(&cache->images, code_image_open(binary, cache->arch));
        place->image = cache->images.items[place->image_number - 1];
    }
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

void rule_cache_deinit(struct rule_cache *cache)
{
    vector_each (image, &cache->images)
        code_image_close(*image);
    vector_deinit(&cache->images);
    hash_map_deinit(&cache->image_numbers);
    interner_deinit(&cache->rules);
    vector_deinit(&cache->by_location);
}
