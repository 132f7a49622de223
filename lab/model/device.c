// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <linux/vfio.h>
#include <string.h>
#include <unistd.h>

#include "controller.h"
#include "device.h"

enum command {
	COMMAND_VERSION = 1,
	COMMAND_DMA_MAP = 2,
	COMMAND_DMA_UNMAP = 3,
	COMMAND_DEVICE_INFO = 4,
	COMMAND_REGION_INFO = 5,
	COMMAND_IRQ_INFO = 7,
	COMMAND_SET_IRQS = 8,
	COMMAND_READ = 9,
	COMMAND_WRITE = 10,
	COMMAND_RESET = 13,
};

struct map_body {
	uint32_t argsz, flags;
	uint64_t offset, address, size;
};

struct unmap_body {
	uint32_t argsz, flags;
	uint64_t address, size;
};

struct access_body {
	uint64_t offset;
	uint32_t region, count;
};

static const uint32_t region_sizes[VFIO_PCI_NUM_REGIONS] = {
	[PCI_NHI_BAR] = NHI_BAR_SIZE,
	[PCI_MSIX_BAR] = PCI_MSIX_BAR_SIZE,
	[VFIO_PCI_CONFIG_REGION_INDEX] = PCI_CONFIG_SIZE,
};

static bool take(const struct device_request *request, void *body, size_t length)
{
	if (request->length < length)
		return false;
	memcpy(body, request->body, length);
	return true;
}

static int put(struct device_reply *reply, const void *data, size_t length)
{
	memcpy(reply->body + reply->length, data, length);
	reply->length += length;
	return 0;
}

static int version(struct device_reply *reply)
{
	static const char capabilities[] = "{\"capabilities\":{\"max_msg_fds\":16}}";
	static const uint16_t major_and_minor[2];

	put(reply, major_and_minor, sizeof(major_and_minor));
	return put(reply, capabilities, sizeof(capabilities));
}

static int map(struct dma *dma, const struct device_request *request)
{
	struct map_body body;
	unsigned int rights;

	if (!take(request, &body, sizeof(body)))
		return -EINVAL;
	/* Firmware and other devices' memory are no place for a ring. */
	if (!request->fd_count)
		return 0;
	rights = (body.flags & VFIO_DMA_MAP_FLAG_READ ? DMA_READ : 0) |
		 (body.flags & VFIO_DMA_MAP_FLAG_WRITE ? DMA_WRITE : 0);
	return dma_map(dma, body.address, body.size, rights, request->fds[0], body.offset);
}

static int unmap(struct dma *dma, const struct device_request *request, struct device_reply *reply)
{
	struct unmap_body body;

	if (!take(request, &body, sizeof(body)))
		return -EINVAL;
	if (body.flags & VFIO_DMA_UNMAP_FLAG_ALL)
		dma_clear(dma);
	else
		dma_unmap(dma, body.address, body.size);
	return put(reply, &body, sizeof(body));
}

static int device_info(struct device_reply *reply)
{
	const uint32_t info[4] = { sizeof(info), VFIO_DEVICE_FLAGS_RESET | VFIO_DEVICE_FLAGS_PCI,
				   VFIO_PCI_NUM_REGIONS, VFIO_PCI_NUM_IRQS };

	return put(reply, info, sizeof(info));
}

static int region_info(const struct device_request *request, struct device_reply *reply)
{
	struct vfio_region_info info;

	if (!take(request, &info, sizeof(info)) || info.index >= VFIO_PCI_NUM_REGIONS)
		return -EINVAL;
	info = (struct vfio_region_info){ .argsz = sizeof(info), .index = info.index };
	info.size = region_sizes[info.index];
	if (info.size)
		info.flags = VFIO_REGION_INFO_FLAG_READ | VFIO_REGION_INFO_FLAG_WRITE;
	return put(reply, &info, sizeof(info));
}

static int irq_info(const struct device_request *request, struct device_reply *reply)
{
	struct vfio_irq_info info;

	if (!take(request, &info, sizeof(info)) || info.index >= VFIO_PCI_NUM_IRQS)
		return -EINVAL;
	info.argsz = sizeof(info);
	info.flags = VFIO_IRQ_INFO_EVENTFD;
	info.count = info.index == VFIO_PCI_MSIX_IRQ_INDEX ? IRQ_VECTORS : 0;
	return put(reply, &info, sizeof(info));
}

static void close_eventfds(int *eventfds, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		if (eventfds[i] >= 0)
			close(eventfds[i]);
		eventfds[i] = -1;
	}
}

static int set_irqs(int *eventfds, const struct device_request *request)
{
	struct vfio_irq_set set;

	if (!take(request, &set, sizeof(set)))
		return -EINVAL;
	if (set.index != VFIO_PCI_MSIX_IRQ_INDEX || !(set.flags & VFIO_IRQ_SET_ACTION_TRIGGER))
		return 0;
	if (set.start > IRQ_VECTORS || set.count > IRQ_VECTORS - set.start)
		return -EINVAL;
	if (!set.count)
		close_eventfds(eventfds, IRQ_VECTORS);
	close_eventfds(eventfds + set.start, set.count);
	for (unsigned int i = 0; i < set.count && i < request->fd_count; i++) {
		eventfds[set.start + i] = request->fds[i];
		request->fds[i] = -1;
	}
	return 0;
}

static bool take_access(const struct device_request *request, struct access_body *access)
{
	if (!take(request, access, sizeof(*access)) || access->region >= VFIO_PCI_NUM_REGIONS)
		return false;
	if (access->region == PCI_NHI_BAR && (access->count != 4 || access->offset % 4))
		return false;
	return access->count <= PCI_CONFIG_SIZE && access->offset < region_sizes[access->region] &&
	       access->count <= region_sizes[access->region] - access->offset;
}

static int read_region(struct controller *controller, const struct device_request *request,
		       struct device_reply *reply)
{
	static const uint8_t zeros[PCI_CONFIG_SIZE];
	struct access_body access;
	uint32_t value;

	if (!take_access(request, &access))
		return -EINVAL;
	put(reply, &access, sizeof(access));
	if (access.region == VFIO_PCI_CONFIG_REGION_INDEX)
		return put(reply, controller->pci.config + access.offset, access.count);
	if (access.region != PCI_NHI_BAR)
		return put(reply, zeros, access.count);
	/* As on a bus, the doorbells before a read take effect before it. */
	controller_transmit(controller);
	value = nhi_read(&controller->nhi, access.offset);
	return put(reply, &value, sizeof(value));
}

static int write_region(struct controller *controller, const struct device_request *request,
			struct device_reply *reply)
{
	struct access_body access;
	const uint8_t *data;
	uint32_t value;

	if (!take_access(request, &access) || request->length != sizeof(access) + access.count)
		return -EINVAL;
	data = request->body + sizeof(access);
	if (access.region == PCI_NHI_BAR) {
		memcpy(&value, data, sizeof(value));
		nhi_write(&controller->nhi, access.offset, value);
	} else if (access.region == VFIO_PCI_CONFIG_REGION_INDEX) {
		pci_write(&controller->pci, access.offset, data, access.count);
	}
	return put(reply, &access, sizeof(access));
}

int device_execute(struct controller *controller, const struct device_request *request,
		   struct device_reply *reply)
{
	reply->length = 0;
	switch (request->command) {
	case COMMAND_VERSION:
		return version(reply);
	case COMMAND_DMA_MAP:
		return map(&controller->dma, request);
	case COMMAND_DMA_UNMAP:
		return unmap(&controller->dma, request, reply);
	case COMMAND_DEVICE_INFO:
		return device_info(reply);
	case COMMAND_REGION_INFO:
		return region_info(request, reply);
	case COMMAND_IRQ_INFO:
		return irq_info(request, reply);
	case COMMAND_SET_IRQS:
		return set_irqs(controller->vfio.eventfds, request);
	case COMMAND_READ:
		return read_region(controller, request, reply);
	case COMMAND_WRITE:
		return write_region(controller, request, reply);
	case COMMAND_RESET:
		controller_reset(controller);
		return 0;
	default:
		return -ENOTSUP;
	}
}

void device_detach(struct controller *controller)
{
	close_eventfds(controller->vfio.eventfds, IRQ_VECTORS);
	dma_clear(&controller->dma);
	controller_reset(controller);
}
