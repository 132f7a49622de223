// SPDX-License-Identifier: GPL-2.0
/* driver/compat.h on controllers that no kernel in the lab can show. */
#include <assert.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* As much of a kernel with no throttling call, and a platform controller, as the header uses. */
#define TBV_HAVE_HRTIMER_SETUP
#define DIV_ROUND_UP div_round_up
#define dev_is_pci(device) ((device)->pci)
#define to_pci_dev(device) (device)
#define u16 uint16_t

struct device {
	bool pci;
	u16 vendor;
};

struct tb_nhi {
	struct device *dev;
	char *iobase;
	bool going_away;
};

struct tb_ring {
	struct tb_nhi *nhi;
	int irq;
	int vector;
	void (*start_poll)(void *data);
	void *poll_data;
};

struct tb_xdomain {
	bool needs_uuid;
};

static char registers[0x40000];
static unsigned int writes;

static unsigned int div_round_up(unsigned int number, unsigned int unit)
{
	return (number + unit - 1) / unit;
}

static void iowrite32(uint32_t value, char *address)
{
	memcpy(address, &value, sizeof(value));
	writes++;
}

#include "driver/compat.h"

static void throttle_only_on_pci(void)
{
	struct device controller = { .pci = false };
	struct tb_nhi nhi = { .dev = &controller, .iobase = registers };
	struct tb_ring ring = { .nhi = &nhi, .irq = 40, .vector = 3 };

	tb_ring_throttling(&ring, 4096);
	tbv_ring_restore_throttle(&ring);
	assert(!writes);

	controller.pci = true;
	tb_ring_throttling(&ring, 4096);
	assert(writes == 1 && registers[0x38c0c] == 16);
}

static void one_tunnel_under_firmware(void)
{
	assert(tbv_single_tunnel(&(struct tb_xdomain){ .needs_uuid = false }));
	assert(!tbv_single_tunnel(&(struct tb_xdomain){ .needs_uuid = true }));
}

int main(void)
{
	throttle_only_on_pci();
	one_tunnel_under_firmware();
	return 0;
}
