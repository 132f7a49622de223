/* SPDX-License-Identifier: GPL-2.0 */
/* What driver/tb needs of the kernel beyond tests/kernel. Each program brings its own mocks. */
#ifndef TB_STAND_INS_H
#define TB_STAND_INS_H

#include <assert.h>
#include <errno.h>
#include <linux/align.h>
#include <linux/array_size.h>
#include <linux/bits.h>
#include <linux/list.h>
#include <linux/minmax.h>
#include <stdlib.h>
#include <string.h>

#define test_bit(bit, word) (!!(BIT(bit) & *(word)))
#define dma_addr_t u64
#define uuid_t struct uuid

enum dma_data_direction {
	DMA_TO_DEVICE = 1,
	DMA_FROM_DEVICE
};

struct device;
struct tb_nhi;
struct tb_service;

struct tb_xdomain {
	bool is_unplugged;
	bool needs_uuid;
};

struct ring_frame {
	dma_addr_t buffer_phy;
	struct list_head list;
	u32 size : 12, flags : 12, eof : 4, sof : 4;
};

#endif
