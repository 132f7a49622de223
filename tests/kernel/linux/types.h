/* SPDX-License-Identifier: GPL-2.0 */
/* tests/kernel holds just enough of the kernel's headers to build the engine in user space. */
#ifndef STANDIN_LINUX_TYPES_H
#define STANDIN_LINUX_TYPES_H

#include <linux/compiler.h>
#include <stdbool.h>
#include <stddef.h>

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef int s32;
typedef long long s64;
typedef u16 __le16;
typedef u32 __le32;
typedef u64 __le64;

struct list_head {
	struct list_head *next;
	struct list_head *prev;
};

#endif
