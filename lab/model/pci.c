// SPDX-License-Identifier: GPL-2.0
#include <linux/pci_regs.h>
#include <string.h>

#include "irq.h"
#include "pci.h"

#define CLASS_USB4_HOST 0x0c0340
#define MSIX 0x40
#define MSIX_PBA_OFFSET 0x800
#define POWER 0x50
#define POWER_VERSION 3
#define POWER_CONTROL (POWER + PCI_PM_CTRL)
#define POWER_D3HOT 3
/* In the second byte of POWER_CONTROL. */
#define PME_ENABLE (PCI_PM_CTRL_PME_ENABLE >> 8)
#define PME_STATUS (PCI_PM_CTRL_PME_STATUS >> 8)

/* QEMU emulates the BARs and the MSI-X table. */
static const uint32_t initial[PCI_CONFIG_SIZE / 4] = {
	[PCI_COMMAND / 4] = PCI_STATUS_CAP_LIST << 16,
	[PCI_CLASS_REVISION / 4] = CLASS_USB4_HOST << 8,
	[PCI_CAPABILITY_LIST / 4] = MSIX,
	[MSIX / 4] = (IRQ_VECTORS - 1) << 16 | POWER << 8 | PCI_CAP_ID_MSIX,
	[(MSIX + PCI_MSIX_TABLE) / 4] = PCI_MSIX_BAR,
	[(MSIX + PCI_MSIX_PBA) / 4] = MSIX_PBA_OFFSET | PCI_MSIX_BAR,
	[POWER / 4] = (PCI_PM_CAP_PME_D3hot | POWER_VERSION) << 16 | PCI_CAP_ID_PM,
	[POWER_CONTROL / 4] = PCI_PM_CTRL_NO_SOFT_RESET,
};

static const uint8_t writable[PCI_CONFIG_SIZE] = {
	[PCI_COMMAND] = PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER,
	[PCI_COMMAND + 1] = PCI_COMMAND_INTX_DISABLE >> 8,
	[PCI_CACHE_LINE_SIZE] = 0xff,
	[PCI_LATENCY_TIMER] = 0xff,
	[PCI_INTERRUPT_LINE] = 0xff,
	[MSIX + PCI_MSIX_FLAGS + 1] = (PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL) >> 8,
	[POWER_CONTROL] = PCI_PM_CTRL_STATE_MASK,
	[POWER_CONTROL + 1] = PME_ENABLE,
};

static const uint8_t cleared_by_one[PCI_CONFIG_SIZE] = {
	[POWER_CONTROL + 1] = PME_STATUS,
};

void pci_init(struct pci *pci, uint32_t ids)
{
	*pci = (struct pci){ .ids = ids };
	pci_reset(pci);
}

void pci_reset(struct pci *pci)
{
	memcpy(pci->config, initial, sizeof(pci->config));
	memcpy(pci->config + PCI_VENDOR_ID, &pci->ids, sizeof(pci->ids));
	memcpy(pci->config + PCI_SUBSYSTEM_VENDOR_ID, &pci->ids, sizeof(pci->ids));
}

void pci_write(struct pci *pci, uint32_t offset, const uint8_t *data, uint32_t length)
{
	bool was_suspended = pci_suspended(pci);

	for (uint32_t i = 0; i < length; i++) {
		uint8_t mask = writable[offset + i];

		pci->config[offset + i] = (pci->config[offset + i] & ~mask) | (data[i] & mask);
		pci->config[offset + i] &= ~(data[i] & cleared_by_one[offset + i]);
	}
	pci->suspends += !was_suspended && pci_suspended(pci);
}

bool pci_suspended(const struct pci *pci)
{
	return (pci->config[POWER_CONTROL] & PCI_PM_CTRL_STATE_MASK) == POWER_D3HOT;
}

void pci_request_wake(struct pci *pci)
{
	uint8_t *pme = &pci->config[POWER_CONTROL + 1];

	if (*pme != PME_ENABLE)
		return;
	*pme |= PME_STATUS;
	pci->wake_requests++;
}
