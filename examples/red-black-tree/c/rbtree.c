#include "rbtree.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

struct IntList {
    size_t count;
    int keys[];
};

typedef struct Node {
    int key;
    bool is_red;
    /* The smaller keys, then the greater. */
    struct Node *children[2];
} Node;

struct RedBlackTree {
    Node *root;
    size_t count;
    long long sum;
};

static void *zeroed(size_t size) {
    void *memory = calloc(1, size);
    if (!memory) abort();
    return memory;
}

IntList *int_list_new(const char *text) {
    IntList *list = zeroed(sizeof *list + strlen(text) * sizeof(int));
    for (char *end;; text = end) {
        long key = strtol(text, &end, 10);
        if (end == text) return list;
        list->keys[list->count++] = (int)key;
    }
}

void int_list_free(IntList *list) { free(list); }

static bool is_red(const Node *node) { return node && node->is_red; }

/* The child on this side takes the node's place, and its colour. The node becomes red. */
static void lift(Node **link, int side) {
    Node *node = *link, *child = node->children[side];
    node->children[side] = child->children[!side];
    child->children[!side] = node;
    child->is_red = node->is_red;
    node->is_red = true;
    *link = child;
}

static void insert(Node **link, int key) {
    Node *node = *link;
    if (!node) {
        *link = zeroed(sizeof **link);
        **link = (Node){.key = key, .is_red = true};
        return;
    }
    int side = key > node->key;
    insert(&node->children[side], key);
    Node *child = node->children[side];
    if (!child->is_red || !(is_red(child->children[0]) || is_red(child->children[1]))) return;
    if (is_red(node->children[!side])) {
        node->is_red = true;
        node->children[0]->is_red = node->children[1]->is_red = false;
        return;
    }
    if (is_red(child->children[!side])) lift(&node->children[side], !side);
    lift(link, side);
}

/* Makes up for a black node that this side has lost. Returns whether the whole link lacks one now. */
static bool restore(Node **link, int side) {
    Node *node = *link, *sibling = node->children[!side];
    if (sibling->is_red) {
        lift(link, !side);
        return restore(&sibling->children[side], side);
    }
    if (!is_red(sibling->children[0]) && !is_red(sibling->children[1])) {
        bool was_red = node->is_red;
        sibling->is_red = true;
        node->is_red = false;
        return !was_red;
    }
    if (!is_red(sibling->children[!side])) lift(&node->children[!side], side);
    lift(link, !side);
    (*link)->children[0]->is_red = (*link)->children[1]->is_red = false;
    return false;
}

/* Returns whether the paths through the link have lost a black node. The key must be there. */
static bool take_out(Node **link, int key) {
    Node *node = *link;
    if (node->key == key && !(node->children[0] && node->children[1])) {
        Node *child = node->children[!node->children[0]];
        bool is_shorter = !node->is_red && !child;
        if (child) child->is_red = false;
        *link = child;
        free(node);
        return is_shorter;
    }
    if (node->key == key) {
        const Node *least = node->children[1];
        while (least->children[0]) least = least->children[0];
        key = node->key = least->key;
    }
    int side = key >= node->key;
    return take_out(&node->children[side], key) && restore(link, side);
}

RedBlackTree *red_black_tree_new(const IntList *keys) {
    RedBlackTree *tree = zeroed(sizeof *tree);
    for (size_t at = 0; at < keys->count; at++) red_black_tree_add(tree, keys->keys[at]);
    return tree;
}

void red_black_tree_free(RedBlackTree *tree) {
    while (tree->root) red_black_tree_delete(tree, tree->root->key);
    free(tree);
}

bool red_black_tree_add(RedBlackTree *tree, int key) {
    if (red_black_tree_find_key(tree, key)) return false;
    insert(&tree->root, key);
    tree->root->is_red = false;
    tree->count++;
    tree->sum += key;
    return true;
}

bool red_black_tree_delete(RedBlackTree *tree, int key) {
    if (!red_black_tree_find_key(tree, key)) return false;
    take_out(&tree->root, key);
    if (tree->root) tree->root->is_red = false;
    tree->count--;
    tree->sum -= key;
    return true;
}

bool red_black_tree_find_key(const RedBlackTree *tree, int key) {
    const Node *node = tree->root;
    while (node && node->key != key) node = node->children[key > node->key];
    return node;
}

size_t red_black_tree_count(const RedBlackTree *tree) { return tree->count; }

/* Negative if a key is out of order, a red node has a red child, or two paths differ in their black nodes. */
static int black_height(const Node *node, long long above, long long below) {
    if (!node) return 0;
    if (node->key <= above || node->key >= below) return -1;
    if (node->is_red && (is_red(node->children[0]) || is_red(node->children[1]))) return -1;
    int smaller = black_height(node->children[0], above, node->key);
    int greater = black_height(node->children[1], node->key, below);
    return smaller < 0 || smaller != greater ? -1 : smaller + !node->is_red;
}

bool red_black_tree_integrity(const RedBlackTree *tree) {
    return !is_red(tree->root) && black_height(tree->root, LLONG_MIN, LLONG_MAX) >= 0;
}

static unsigned height(const Node *node) {
    if (!node) return 0;
    unsigned smaller = height(node->children[0]), greater = height(node->children[1]);
    return 1 + (smaller > greater ? smaller : greater);
}

unsigned red_black_tree_height(const RedBlackTree *tree) { return height(tree->root); }

double red_black_tree_mean(const RedBlackTree *tree) {
    return tree->count ? (double)tree->sum / (double)tree->count : 0;
}
