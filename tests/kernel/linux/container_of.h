/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STANDIN_LINUX_CONTAINER_OF_H
#define STANDIN_LINUX_CONTAINER_OF_H

#include <stddef.h>

#define container_of(pointer, type, member) \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#endif
