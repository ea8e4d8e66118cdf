#include "base/range_map.h"

#include "base/hash_map.h"

#include <stdbool.h>

struct range_node {
    struct address_range range;
    struct range_node *left, *right;
    uint32_t references, priority;
};

// The tree functions below take over the references that they are given.

static struct range_node *node_new(uint64_t first, uint64_t last, uint64_t value)
{
    struct range_node *node = xmalloc(sizeof *node);
    *node = (struct range_node){.range = {first, last, {value}},
                                .references = 1,
                                .priority = (uint32_t)hash_pair(first, 1)};
    return node;
}

static struct range_node *retain(struct range_node *node)
{
    if (node)
        node->references++;
    return node;
}

static void release(struct range_node *node)
{
    if (!node || --node->references)
        return;
    release(node->left);
    release(node->right);
    free(node);
}

static struct range_node *unshare(struct range_node *node)
{
    if (node->references == 1)
        return node;
    struct range_node *copy = node_new(node->range.first, node->range.last, node->range.value);
    copy->left = retain(node->left);
    copy->right = retain(node->right);
    node->references--;
    return copy;
}

static struct range_node *join(struct range_node *low, struct range_node *high)
{
    if (!low || !high)
        return low ? low : high;
    if (low->priority > high->priority) {
        low = unshare(low);
        low->right = join(low->right, high);
        return low;
    }
    high = unshare(high);
    high->left = join(low, high->left);
    return high;
}

// Splits before the first node that overlaps `range`, or else after the last.
static void split(struct range_node *tree, const struct address_range *range, bool before,
                  struct range_node **low, struct range_node **high)
{
    while (tree) {
        tree = unshare(tree);
        if (before ? tree->range.last < range->first : tree->range.first <= range->last) {
            *low = tree;
            low = &tree->right;
            tree = tree->right;
        } else {
            *high = tree;
            high = &tree->left;
            tree = tree->left;
        }
    }
    *low = *high = NULL;
}

// A range being cut out of a tree, and the two trees that remain.
struct cut {
    struct address_range range;
    range_visitor *visit;
    void *context;
    struct range_node *low, *high;
};

// Joins what sticks out of the cut to the trees that remain. Only looks at `overlapping`.
static void trim(struct cut *cut, const struct range_node *overlapping)
{
    if (!overlapping)
        return;
    struct address_range old = overlapping->range, hole = cut->range;
    if (old.first < hole.first)
        cut->low = join(cut->low, node_new(old.first, hole.first - 1, old.value));
    if (old.last > hole.last)
        cut->high = join(node_new(hole.last + 1, old.last, old.value), cut->high);
    old.first = MAX_OF(old.first, hole.first);
    old.last = MIN_OF(old.last, hole.last);
    if (cut->visit)
        cut->visit(cut->context, old);
    trim(cut, overlapping->left);
    trim(cut, overlapping->right);
}

static void replace(struct range_node **tree, struct cut cut, struct range_node *replacement)
{
    struct range_node *rest, *overlapping;
    split(*tree, &cut.range, true, &cut.low, &rest);
    split(rest, &cut.range, false, &overlapping, &cut.high);
    trim(&cut, overlapping);
    release(overlapping);
    *tree = join(join(cut.low, replacement), cut.high);
}

void range_map_put(struct range_map *map, struct address_range range, range_visitor *visit,
                   void *context)
{
    struct range_node *node = node_new(range.first, range.last, range.value), **tree = &map->root;
    // Only the subtree in which the new node belongs has to be taken apart.
    while (*tree && (*tree)->priority > node->priority &&
           (range.last < (*tree)->range.first || range.first > (*tree)->range.last)) {
        *tree = unshare(*tree);
        tree = range.last < (*tree)->range.first ? &(*tree)->left : &(*tree)->right;
    }
    replace(tree, (struct cut){.range = range, .visit = visit, .context = context}, node);
}

void range_map_remove(struct range_map *map, struct address_range range, range_visitor *visit,
                      void *context)
{
    replace(&map->root, (struct cut){.range = range, .visit = visit, .context = context}, NULL);
}

void range_map_collect(void *context, struct address_range replaced)
{
    range_map_put(context, replaced, NULL, NULL);
}

const struct address_range *range_map_find(const struct range_map *map, uint64_t address)
{
    const struct range_node *node = map->root;
    while (node && (address < node->range.first || address > node->range.last))
        node = address < node->range.first ? node->left : node->right;
    return node ? &node->range : NULL;
}

struct range_map range_map_copy(const struct range_map *map)
{
    return (struct range_map){retain(map->root)};
}

void range_map_deinit(struct range_map *map)
{
    release(map->root);
    map->root = NULL;
}
