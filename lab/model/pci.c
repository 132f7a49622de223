// SPDX-License-Identifier: GPL-2.0
#include <linux/pci_regs.h>
#include <string.h>

#include "irq.h"
#include "pci.h"

/* Intel's IDs would make the driver talk to firmware, so every controller has AMD's. */
#define VENDOR_AND_DEVICE 0x158d1022
#define CLASS_USB4_HOST 0x0c0340
#define MSIX 0x40
#define MSIX_PBA_OFFSET 0x800

/* QEMU emulates the BARs and the MSI-X table. */
static const uint32_t initial[PCI_CONFIG_SIZE / 4] = {
	[PCI_VENDOR_ID / 4] = VENDOR_AND_DEVICE,
	[PCI_COMMAND / 4] = PCI_STATUS_CAP_LIST << 16,
	[PCI_CLASS_REVISION / 4] = CLASS_USB4_HOST << 8,
	[PCI_SUBSYSTEM_VENDOR_ID / 4] = VENDOR_AND_DEVICE,
	[PCI_CAPABILITY_LIST / 4] = MSIX,
	[MSIX / 4] = (IRQ_VECTORS - 1) << 16 | PCI_CAP_ID_MSIX,
	[(MSIX + PCI_MSIX_TABLE) / 4] = PCI_MSIX_BAR,
	[(MSIX + PCI_MSIX_PBA) / 4] = MSIX_PBA_OFFSET | PCI_MSIX_BAR,
};

static const uint8_t writable[PCI_CONFIG_SIZE] = {
	[PCI_COMMAND] = PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER,
	[PCI_COMMAND + 1] = PCI_COMMAND_INTX_DISABLE >> 8,
	[PCI_CACHE_LINE_SIZE] = 0xff,
	[PCI_LATENCY_TIMER] = 0xff,
	[PCI_INTERRUPT_LINE] = 0xff,
	[MSIX + PCI_MSIX_FLAGS + 1] = (PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL) >> 8,
};

void pci_reset(struct pci *pci)
{
	memcpy(pci->config, initial, sizeof(pci->config));
}

void pci_write(struct pci *pci, uint32_t offset, const uint8_t *data, uint32_t length)
{
	for (uint32_t i = 0; i < length; i++) {
		uint8_t mask = writable[offset + i];

		pci->config[offset + i] = (pci->config[offset + i] & ~mask) | (data[i] & mask);
	}
}
