// SPDX-License-Identifier: GPL-2.0
#include "qp.h"

#include <err.h>
#include <fcntl.h>
#include <net/if_arp.h>
#include <stdbool.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#define INTERFACE "thunderbolt0"
#define DATA_OFFSET offsetof(struct mac_frame, data)

/* The most that one packet carries beside the CRC. */
#define SHORT_FRAME 252

enum mark {
	START_SHORT,
	START,
	END_OF_FRAME,
	END_OF_MESSAGE,
};

int qp_create(void)
{
	int qp = open("/dev/" MAC_DEVICE_NAME, O_RDWR);

	if (qp < 0)
		err(1, "cannot create a QP");
	return qp;
}

unsigned int qp_number(int qp)
{
	return ioctl(qp, MAC_GET_NUMBER);
}

static bool answered_arp(const struct in6_addr *gid)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = gid->s6_addr32[3] };
	struct arpreq entry = { .arp_dev = INTERFACE };
	int any = socket(AF_INET, SOCK_DGRAM, 0);
	bool known;

	if (any < 0)
		err(1, "socket");
	memcpy(&entry.arp_pa, &address, sizeof(address));
	known = !ioctl(any, SIOCGARP, &entry) && (entry.arp_flags & ATF_COM);
	close(any);
	return known;
}

void qp_connect(int qp, unsigned int number, const struct in6_addr *gid)
{
	if (!IN6_IS_ADDR_V4MAPPED(gid) || !answered_arp(gid))
		errx(1, "RTR refused: the GID is no IPv4 address that answers on " INTERFACE);
	if (ioctl(qp, MAC_CONNECT, (unsigned long)number))
		err(1, "RTR refused for QP %#x", number);
}

static size_t read_frame(int qp, struct mac_frame *frame)
{
	ssize_t size = read(qp, frame, sizeof(*frame));

	if (size < 0)
		err(1, "cannot receive");
	if (frame->damaged)
		errx(1, "a frame is damaged");
	if (frame->start != START)
		errx(1, "a frame starts with mark %u", frame->start);
	if (frame->end != END_OF_MESSAGE && (size_t)size != sizeof(*frame))
		errx(1, "a frame in the middle of a message is not full");
	return size - DATA_OFFSET;
}

void qp_post_receive(int qp, size_t size)
{
	if (!size || size > MAX_MESSAGE)
		errx(1, "a message has 1 to %zu bytes", MAX_MESSAGE);
	if (ioctl(qp, MAC_GRANT, howmany(size, MAC_FRAME_SIZE)))
		err(1, "cannot post a receive of %zu bytes", size);
}

size_t qp_receive(int qp, uint8_t *buffer, size_t size)
{
	size_t frames = howmany(size, MAC_FRAME_SIZE), filled = 0;
	struct mac_frame frame;

	for (size_t i = 1; i <= frames; i++) {
		size_t length = read_frame(qp, &frame);
		bool ends = frame.end == END_OF_MESSAGE, last = i == frames;

		if (ends != last || length > size - filled)
			errx(1, "a message does not fit its receive of %zu frames", frames);
		memcpy(buffer + filled, frame.data, length);
		filled += length;
	}
	return filled;
}

void qp_send(int qp, const uint8_t *message, size_t length)
{
	struct mac_frame frame;

	for (size_t done = 0; done < length; done += MAC_FRAME_SIZE) {
		size_t part = MIN(length - done, MAC_FRAME_SIZE);

		frame.start = part <= SHORT_FRAME ? START_SHORT : START;
		frame.end = done + part == length ? END_OF_MESSAGE : END_OF_FRAME;
		memcpy(frame.data, message + done, part);
		if (write(qp, &frame, DATA_OFFSET + part) < 0)
			err(1, "cannot send");
	}
}

void qp_destroy(int qp)
{
	if (fsync(qp) || close(qp))
		err(1, "cannot close a QP");
}
