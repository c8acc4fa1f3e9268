/* A set of integers as a red-black tree. */
#ifndef RBTREE_H
#define RBTREE_H

#include <stdbool.h>
#include <stddef.h>

typedef struct IntList IntList;
typedef struct RedBlackTree RedBlackTree;

/* From numbers with spaces between them. */
IntList *int_list_new(const char *text);
void int_list_free(IntList *list);

RedBlackTree *red_black_tree_new(const IntList *keys);
void red_black_tree_free(RedBlackTree *tree);
bool red_black_tree_add(RedBlackTree *tree, int key);
bool red_black_tree_delete(RedBlackTree *tree, int key);
bool red_black_tree_find_key(const RedBlackTree *tree, int key);
size_t red_black_tree_count(const RedBlackTree *tree);
bool red_black_tree_integrity(const RedBlackTree *tree);
unsigned red_black_tree_height(const RedBlackTree *tree);
double red_black_tree_mean(const RedBlackTree *tree);

#endif
