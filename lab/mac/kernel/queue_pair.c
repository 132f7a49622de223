// SPDX-License-Identifier: GPL-2.0
/* A stand-in queue pair's rings. What a frame must look like is for user space to judge. */
#include <linux/dma-mapping.h>
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "device.h"
#include "identity.h"

#define FIRST_HOP 9
#define RING_ENTRIES (MAC_QUEUE_FRAMES + 1)
#define DATA_OFFSET offsetof(struct mac_frame, data)

struct queue_pair {
	struct tb_xdomain *xd;
	struct tb_ring *tx;
	struct tb_ring *rx;
	int in_hop;
	int out_hop; /* 0 until it is connected */
	atomic_t sending;
	spinlock_t lock; /* for the list */
	struct list_head arrived;
	wait_queue_head_t changed;
};

struct buffer {
	struct ring_frame frame;
	struct queue_pair *qp;
	void *data;
};

static void free_buffer(struct buffer *buffer)
{
	kfree(buffer->data);
	kfree(buffer);
}

static struct buffer *new_buffer(struct queue_pair *qp)
{
	struct buffer *buffer = kzalloc(sizeof(*buffer), GFP_KERNEL);

	if (!buffer)
		return NULL;
	buffer->qp = qp;
	buffer->data = kmalloc(MAC_FRAME_SIZE, GFP_KERNEL);
	if (buffer->data)
		return buffer;
	kfree(buffer);
	return NULL;
}

static enum dma_data_direction direction(const struct tb_ring *ring)
{
	return ring->is_tx ? DMA_TO_DEVICE : DMA_FROM_DEVICE;
}

static void frame_done(struct tb_ring *ring, struct ring_frame *frame, bool cancelled)
{
	struct buffer *buffer = container_of(frame, struct buffer, frame);
	struct queue_pair *qp = buffer->qp;

	dma_unmap_single(tb_ring_dma_device(ring), frame->buffer_phy, MAC_FRAME_SIZE,
			 direction(ring));
	if (ring->is_tx)
		atomic_dec(&qp->sending);
	if (ring->is_tx || cancelled) {
		free_buffer(buffer);
	} else {
		spin_lock(&qp->lock);
		list_add_tail(&frame->list, &qp->arrived);
		spin_unlock(&qp->lock);
	}
	wake_up(&qp->changed);
}

/* Takes the buffer over. A ring refuses one only when it is stopped, and ours run until the end. */
static int enqueue(struct tb_ring *ring, struct buffer *buffer)
{
	struct device *device = tb_ring_dma_device(ring);
	struct ring_frame *frame = &buffer->frame;

	frame->callback = frame_done;
	frame->buffer_phy = dma_map_single(device, buffer->data, MAC_FRAME_SIZE, direction(ring));
	if (dma_mapping_error(device, frame->buffer_phy)) {
		free_buffer(buffer);
		return -ENOMEM;
	}
	if (!ring->is_tx)
		return tb_ring_rx(ring, frame);
	atomic_inc(&buffer->qp->sending);
	return tb_ring_tx(ring, frame);
}

static int grant(struct queue_pair *qp, unsigned long frames)
{
	int err = frames > MAC_QUEUE_FRAMES ? -ENOMEM : 0;

	while (!err && frames--) {
		struct buffer *buffer = new_buffer(qp);

		err = buffer ? enqueue(qp->rx, buffer) : -ENOMEM;
	}
	return err;
}

static int connect(struct queue_pair *qp, unsigned long number)
{
	int hop = number >> 8, got, err;

	if (qp->out_hop || hop < FIRST_HOP || number != hop << 8)
		return -EINVAL;
	got = tb_xdomain_alloc_out_hopid(qp->xd, hop);
	if (got < 0)
		return got;
	err = got == hop ? 0 : -EBUSY;
	err = err ?: tb_xdomain_enable_paths(qp->xd, hop, qp->tx->hop, qp->in_hop, qp->rx->hop);
	if (err)
		tb_xdomain_release_out_hopid(qp->xd, got);
	else
		qp->out_hop = hop;
	return err;
}

static long control(struct file *file, unsigned int command, unsigned long argument)
{
	struct queue_pair *qp = file->private_data;

	switch (command) {
	case MAC_GET_NUMBER:
		return qp->in_hop << 8;
	case MAC_CONNECT:
		return connect(qp, argument);
	case MAC_GRANT:
		return grant(qp, argument);
	default:
		return -ENOTTY;
	}
}

static ssize_t send_frame(struct file *file, const char __user *from, size_t size, loff_t *unused)
{
	const struct mac_frame __user *given = (const void __user *)from;
	struct queue_pair *qp = file->private_data;
	size_t length = size - DATA_OFFSET;
	struct buffer *buffer;
	u8 start, end;

	if (!qp->out_hop || size <= DATA_OFFSET || length > MAC_FRAME_SIZE)
		return -EINVAL;
	if (wait_event_interruptible(qp->changed, atomic_read(&qp->sending) < MAC_QUEUE_FRAMES))
		return -ERESTARTSYS;
	buffer = new_buffer(qp);
	if (!buffer)
		return -ENOMEM;
	if (get_user(start, &given->start) || get_user(end, &given->end) ||
	    copy_from_user(buffer->data, given->data, length)) {
		free_buffer(buffer);
		return -EFAULT;
	}
	buffer->frame.size = length % MAC_FRAME_SIZE;
	buffer->frame.sof = start;
	buffer->frame.eof = end;
	return enqueue(qp->tx, buffer) ?: size;
}

static bool take_arrival(struct queue_pair *qp, struct buffer **taken)
{
	struct buffer *buffer;

	spin_lock(&qp->lock);
	buffer = list_first_entry_or_null(&qp->arrived, struct buffer, frame.list);
	if (buffer)
		list_del(&buffer->frame.list);
	spin_unlock(&qp->lock);
	*taken = buffer;
	return buffer;
}

static ssize_t receive_frame(struct file *file, char __user *to, size_t size, loff_t *unused)
{
	struct mac_frame __user *wanted = (void __user *)to;
	struct queue_pair *qp = file->private_data;
	struct buffer *buffer;
	size_t length;
	bool faulted;

	if (size < sizeof(*wanted))
		return -EINVAL;
	if (wait_event_interruptible(qp->changed, take_arrival(qp, &buffer)))
		return -ERESTARTSYS;
	length = buffer->frame.size ?: MAC_FRAME_SIZE;
	faulted = put_user((u8)buffer->frame.sof, &wanted->start) ||
		  put_user((u8)buffer->frame.eof, &wanted->end) ||
		  put_user(!!(buffer->frame.flags & RING_DESC_CRC_ERROR), &wanted->damaged) ||
		  copy_to_user(wanted->data, buffer->data, length);
	free_buffer(buffer);
	return faulted ? -EFAULT : DATA_OFFSET + length;
}

static int wait_until_sent(struct file *file, loff_t start, loff_t end, int only_data)
{
	struct queue_pair *qp = file->private_data;

	return wait_event_interruptible(qp->changed, !atomic_read(&qp->sending));
}

static void free_queue_pair(struct queue_pair *qp)
{
	if (qp->rx)
		tb_ring_free(qp->rx);
	if (qp->tx)
		tb_ring_free(qp->tx);
	if (qp->in_hop > 0)
		tb_xdomain_release_in_hopid(qp->xd, qp->in_hop);
	tb_xdomain_put(qp->xd);
	kfree(qp);
}

static int create(struct inode *inode, struct file *file)
{
	unsigned int flags = RING_FLAG_FRAME | RING_FLAG_E2E;
	struct queue_pair *qp = kzalloc(sizeof(*qp), GFP_KERNEL);

	if (!qp)
		return -ENOMEM;
	qp->xd = mac_get_partner();
	if (!qp->xd) {
		kfree(qp);
		return -ENETDOWN;
	}
	spin_lock_init(&qp->lock);
	INIT_LIST_HEAD(&qp->arrived);
	init_waitqueue_head(&qp->changed);

	qp->in_hop = tb_xdomain_alloc_in_hopid(qp->xd, FIRST_HOP);
	qp->tx = tb_ring_alloc_tx(qp->xd->tb->nhi, -1, RING_ENTRIES, flags);
	if (qp->tx)
		qp->rx = tb_ring_alloc_rx(qp->xd->tb->nhi, -1, RING_ENTRIES, flags, qp->tx->hop,
					  BIT(1), BIT(2) | BIT(3), NULL, NULL);
	if (qp->in_hop < 0 || !qp->rx) {
		free_queue_pair(qp);
		return -EBUSY;
	}
	tb_ring_start(qp->tx);
	tb_ring_start(qp->rx);
	file->private_data = qp;
	return 0;
}

static int destroy(struct inode *inode, struct file *file)
{
	struct queue_pair *qp = file->private_data;
	struct buffer *buffer;

	if (qp->out_hop) {
		tb_xdomain_disable_paths(qp->xd, qp->out_hop, qp->tx->hop, qp->in_hop, qp->rx->hop);
		tb_xdomain_release_out_hopid(qp->xd, qp->out_hop);
	}
	tb_ring_stop(qp->tx);
	tb_ring_stop(qp->rx);
	while (take_arrival(qp, &buffer))
		free_buffer(buffer);
	free_queue_pair(qp);
	return 0;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.open = create,
	.release = destroy,
	.unlocked_ioctl = control,
	.write = send_frame,
	.read = receive_frame,
	.fsync = wait_until_sent,
};

struct miscdevice mac_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = MAC_DEVICE_NAME,
	.fops = &operations,
};
