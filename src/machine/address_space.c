#include "machine/address_space.h"

// The remaining part of a mapping, from `first` to `last` inclusive.
struct address_node {
    uint64_t first, last;
    struct mapping *mapping;
    struct address_node *left, *right;
    size_t references;
};

// A range being mapped over, by whom and when.
struct change {
    uint64_t first, last;
    const struct process *owner;
    uint64_t time_ns;
};

// The tree functions below take over the references that they are given.

static struct address_node *node_new(uint64_t first, uint64_t last, struct mapping *mapping)
{
    struct address_node *node = xmalloc(sizeof *node);
    *node =
        (struct address_node){.first = first, .last = last, .mapping = mapping, .references = 1};
    return node;
}

static struct address_node *retain(struct address_node *node)
{
    if (node)
        node->references++;
    return node;
}

static void release(struct address_node *node)
{
    if (!node || --node->references)
        return;
    release(node->left);
    release(node->right);
    free(node);
}

static struct address_node *unshare(struct address_node *node)
{
    if (node->references == 1)
        return node;
    struct address_node *copy = node_new(node->first, node->last, node->mapping);
    copy->left = retain(node->left);
    copy->right = retain(node->right);
    node->references--;
    return copy;
}

static struct address_node *join(struct address_node *low, struct address_node *high)
{
    if (!low || !high)
        return low ? low : high;
    if (hash_pair(low->first, 1) > hash_pair(high->first, 1)) {
        low = unshare(low);
        low->right = join(low->right, high);
        return low;
    }
    high = unshare(high);
    high->left = join(low, high->left);
    return high;
}

// Splits before the first node that overlaps the change, or else after the last.
static void split(struct address_node *tree, const struct change *change, bool before,
                  struct address_node **low, struct address_node **high)
{
    while (tree) {
        tree = unshare(tree);
        if (before ? tree->last < change->first : tree->first <= change->last) {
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

// Joins what sticks out of the change to `low` and `high`. Only looks at `overlapping`.
static void cover(const struct address_node *overlapping, const struct change *change,
                  struct address_node **low, struct address_node **high)
{
    if (!overlapping)
        return;
    struct mapping *mapping = overlapping->mapping;
    if (overlapping->first < change->first)
        *low = join(*low, node_new(overlapping->first, change->first - 1, mapping));
    if (overlapping->last > change->last)
        *high = join(node_new(change->last + 1, overlapping->last, mapping), *high);
    if (mapping->owner == change->owner) {
        mapping->covered_size +=
            MIN_OF(overlapping->last, change->last) - MAX_OF(overlapping->first, change->first) + 1;
        if (mapping->covered_size == mapping->size)
            mapping->end_ns = change->time_ns;
    }
    cover(overlapping->left, change, low, high);
    cover(overlapping->right, change, low, high);
}

static void replace(struct address_space *space, const struct change *change,
                    struct mapping *mapping)
{
    struct address_node *low, *rest, *overlapping, *high;
    split(space->root, change, true, &low, &rest);
    split(rest, change, false, &overlapping, &high);
    cover(overlapping, change, &low, &high);
    release(overlapping);
    if (mapping)
        low = join(low, node_new(change->first, change->last, mapping));
    space->root = join(low, high);
}

static uint64_t last_address(uint64_t start, uint64_t size)
{
    return start + MIN_OF(size - 1, UINT64_MAX - start);
}

void address_space_map(struct address_space *space, struct mapping *mapping)
{
    struct change change = {mapping->start, last_address(mapping->start, mapping->size),
                            mapping->owner, mapping->start_ns};
    if (mapping->size)
        replace(space, &change, mapping);
}

void address_space_unmap_kernel(struct address_space *space, uint64_t start, uint64_t size,
                                uint64_t time_ns)
{
    if (size)
        replace(space, &(struct change){start, last_address(start, size), NULL, time_ns}, NULL);
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
    const struct address_node *node = space->root;
    while (node && (address < node->first || address > node->last))
        node = address < node->first ? node->left : node->right;
    return node ? node->mapping : NULL;
}

struct address_space address_space_copy(const struct address_space *space)
{
    return (struct address_space){retain(space->root)};
}

void address_space_deinit(struct address_space *space)
{
    release(space->root);
    space->root = NULL;
}
