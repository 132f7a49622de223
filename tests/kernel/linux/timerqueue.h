/* SPDX-License-Identifier: GPL-2.0 */
/* Nodes in order of their times, and of their arrival for equal times. A list will do here. */
#ifndef STANDIN_LINUX_TIMERQUEUE_H
#define STANDIN_LINUX_TIMERQUEUE_H

#include <linux/list.h>

struct timerqueue_node {
	struct list_head node;
	s64 expires;
};

struct timerqueue_head {
	struct list_head nodes;
};

static inline void timerqueue_init(struct timerqueue_node *node)
{
	INIT_LIST_HEAD(&node->node);
}

static inline void timerqueue_init_head(struct timerqueue_head *head)
{
	INIT_LIST_HEAD(&head->nodes);
}

static inline struct timerqueue_node *timerqueue_getnext(struct timerqueue_head *head)
{
	return list_first_entry_or_null(&head->nodes, struct timerqueue_node, node);
}

static inline void timerqueue_add(struct timerqueue_head *head, struct timerqueue_node *node)
{
	struct list_head *before = head->nodes.prev;

	while (before != &head->nodes &&
	       list_entry(before, struct timerqueue_node, node)->expires > node->expires)
		before = before->prev;
	list_add(&node->node, before);
}

static inline void timerqueue_del(struct timerqueue_head *head, struct timerqueue_node *node)
{
	list_del_init(&node->node);
}

#endif
