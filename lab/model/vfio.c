// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cable.h"
#include "device.h"

#define FLAG_REPLY 0x01
#define FLAG_NO_REPLY 0x10
#define FLAG_ERROR 0x20

struct header {
	uint16_t id;
	uint16_t command;
	uint32_t size;
	uint32_t flags;
	uint32_t error;
};

static struct controller *owner(struct vfio *vfio)
{
	return container_of(vfio, struct controller, vfio);
}

static void close_fds(struct vfio *vfio)
{
	for (unsigned int i = 0; i < vfio->fd_count; i++)
		if (vfio->fds[i] >= 0)
			close(vfio->fds[i]);
	vfio->fd_count = 0;
}

static void disconnect(struct vfio *vfio)
{
	loop_close(&vfio->connection);
	close_fds(vfio);
	vfio->filled = 0;
	device_detach(owner(vfio));
}

/* QEMU waits for each reply, so the socket is full only if it has stopped reading for good. */
static bool send_reply(struct vfio *vfio, struct header header, struct device_reply *reply,
		       int error)
{
	struct iovec parts[] = {
		{ &header, sizeof(header) },
		{ reply->body, error ? 0 : reply->length },
	};
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) };

	header.size = parts[0].iov_len + parts[1].iov_len;
	header.flags = FLAG_REPLY | (error ? FLAG_ERROR : 0);
	header.error = -error;
	return sendmsg(vfio->connection.fd, &message, MSG_NOSIGNAL) == header.size;
}

static bool serve_message(struct vfio *vfio, const struct header *header, size_t start)
{
	/* A read ends at the message that carries descriptors. */
	bool has_fds = vfio->fd_count && start + header->size >= vfio->fds_end;
	struct device_request request = {
		.command = header->command,
		.body = vfio->buffer + start + sizeof(*header),
		.length = header->size - sizeof(*header),
		.fds = vfio->fds,
		.fd_count = has_fds ? vfio->fd_count : 0,
	};
	struct device_reply reply;
	int error = device_execute(owner(vfio), &request, &reply);

	if (has_fds)
		close_fds(vfio);
	return (header->flags & FLAG_NO_REPLY) || send_reply(vfio, *header, &reply, error);
}

static bool serve_buffer(struct vfio *vfio)
{
	struct header header;
	size_t start = 0;

	while (vfio->filled - start >= sizeof(header)) {
		memcpy(&header, vfio->buffer + start, sizeof(header));
		if (header.size < sizeof(header) || header.size > sizeof(vfio->buffer)) {
			warnx("%s, host %s: a vfio-user message of %u bytes",
			      owner(vfio)->ends[0]->cable->name, owner(vfio)->host, header.size);
			return false;
		}
		if (header.size > vfio->filled - start)
			break;
		if (!serve_message(vfio, &header, start))
			return false;
		start += header.size;
	}
	vfio->filled -= start;
	if (vfio->fd_count)
		vfio->fds_end -= start;
	memmove(vfio->buffer, vfio->buffer + start, vfio->filled);
	return true;
}

static void keep_fds(struct vfio *vfio, const struct cmsghdr *rights)
{
	close_fds(vfio);
	vfio->fd_count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
	memcpy(vfio->fds, CMSG_DATA(rights), vfio->fd_count * sizeof(int));
	vfio->fds_end = vfio->filled;
}

static void receive(struct watch *connection)
{
	struct vfio *vfio = container_of(connection, struct vfio, connection);
	struct iovec room = { vfio->buffer + vfio->filled, sizeof(vfio->buffer) - vfio->filled };
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(vfio->fds))];
	} rights;
	struct msghdr message = {
		.msg_iov = &room,
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = sizeof(rights),
	};
	ssize_t length = recvmsg(connection->fd, &message, 0);

	if (length < 0 && errno == EAGAIN)
		return;
	if (length > 0) {
		vfio->filled += length;
		if (message.msg_controllen)
			keep_fds(vfio, &rights.header);
	}
	if (length <= 0 || !serve_buffer(vfio))
		disconnect(vfio);
}

static void accept_guest(struct watch *listener)
{
	struct vfio *vfio = container_of(listener, struct vfio, listener);
	int fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK);

	if (fd < 0)
		return;
	if (vfio->connection.fd >= 0)
		disconnect(vfio);
	vfio->connection.fd = fd;
	loop_add(&vfio->connection);
}

void vfio_listen(struct vfio *vfio, const char *dir, const char *name)
{
	for (unsigned int vector = 0; vector < IRQ_VECTORS; vector++)
		vfio->eventfds[vector] = -1;
	vfio->connection = (struct watch){ .fd = -1, .readable = receive };
	vfio->listener.readable = accept_guest;
	loop_listen(&vfio->listener, dir, name);
}
