/* SPDX-License-Identifier: GPL-2.0 */
/* A circular list through a head that is no entry. */
#ifndef STANDIN_LINUX_LIST_H
#define STANDIN_LINUX_LIST_H

#include <linux/container_of.h>
#include <linux/types.h>

#define LIST_HEAD_INIT(name)     \
	{                        \
		&(name), &(name) \
	}
#define LIST_HEAD(name) struct list_head name = LIST_HEAD_INIT(name)
#define list_entry container_of
#define list_first_entry(head, type, member) list_entry((head)->next, type, member)
#define list_last_entry(head, type, member) list_entry((head)->prev, type, member)
#define list_first_entry_or_null(head, type, member) \
	(list_empty(head) ? NULL : list_first_entry(head, type, member))
#define list_next_entry(at, member) list_entry((at)->member.next, typeof(*(at)), member)

/* Compares addresses as integers, since the entry around the head is no object. */
#define list_entry_is_head(at, head, member) \
	((unsigned long)(at) + offsetof(typeof(*(at)), member) == (unsigned long)(head))

#define list_for_each_entry(at, head, member)                      \
	for ((at) = list_first_entry(head, typeof(*(at)), member); \
	     !list_entry_is_head(at, head, member); (at) = list_next_entry(at, member))

#define list_for_each_entry_safe(at, after, head, member)                                      \
	for ((at) = list_first_entry(head, typeof(*(at)), member);                             \
	     !list_entry_is_head(at, head, member) && ((after) = list_next_entry(at, member)); \
	     (at) = (after))

static inline void INIT_LIST_HEAD(struct list_head *head)
{
	*head = (struct list_head){ head, head };
}

static inline bool list_empty(const struct list_head *head)
{
	return head->next == head;
}

static inline bool list_is_singular(const struct list_head *head)
{
	return !list_empty(head) && head->next == head->prev;
}

static inline void list_join(struct list_head *left, struct list_head *right)
{
	left->next = right;
	right->prev = left;
}

static inline void list_add(struct list_head *node, struct list_head *head)
{
	list_join(node, head->next);
	list_join(head, node);
}

static inline void list_add_tail(struct list_head *node, struct list_head *head)
{
	list_add(node, head->prev);
}

/* Leaves the node unusable, so that a second removal crashes as it would in the kernel. */
static inline void list_del(struct list_head *node)
{
	list_join(node->prev, node->next);
	*node = (struct list_head){};
}

static inline void list_del_init(struct list_head *node)
{
	list_join(node->prev, node->next);
	INIT_LIST_HEAD(node);
}

static inline void list_move(struct list_head *node, struct list_head *head)
{
	list_join(node->prev, node->next);
	list_add(node, head);
}

static inline void list_move_tail(struct list_head *node, struct list_head *head)
{
	list_join(node->prev, node->next);
	list_add_tail(node, head);
}

static inline size_t list_count_nodes(struct list_head *head)
{
	size_t count = 0;

	for (struct list_head *node = head->next; node != head; node = node->next)
		count++;
	return count;
}

static inline void list_splice_init(struct list_head *list, struct list_head *head)
{
	if (list_empty(list))
		return;
	list_join(list->prev, head->next);
	list_join(head, list->next);
	INIT_LIST_HEAD(list);
}

static inline void list_splice_tail_init(struct list_head *list, struct list_head *head)
{
	list_splice_init(list, head->prev);
}

#endif
