/* SPDX-License-Identifier: GPL-2.0 */
/* A controller's PCI configuration space. */
#ifndef MODEL_PCI_H
#define MODEL_PCI_H

#include "util.h"

#define PCI_CONFIG_SIZE 256
#define PCI_NHI_BAR 0
#define PCI_MSIX_BAR 2
#define PCI_MSIX_BAR_SIZE 0x1000

struct pci {
	uint8_t config[PCI_CONFIG_SIZE];
	uint32_t ids; /* device, vendor */
	uint64_t suspends;
	uint64_t wake_requests;
};

void pci_init(struct pci *pci, uint32_t ids);
void pci_reset(struct pci *pci);
/* The range must lie within the space. */
void pci_write(struct pci *pci, uint32_t offset, const uint8_t *data, uint32_t length);
/* Whether the device is in D3hot, where it does no DMA and sends no interrupt. */
bool pci_suspended(const struct pci *pci);
/* Signals a power management event (PME). No wire carries it: Linux polls for it each second. */
void pci_request_wake(struct pci *pci);

#endif
