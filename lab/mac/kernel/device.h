/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The stand-in's device. Each open file is one queue pair: a ring pair with hardware credits in
 * both directions. A read or a write is one frame, up to the end of its data.
 */
#ifndef MAC_DEVICE_H
#define MAC_DEVICE_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define MAC_DEVICE_NAME "mac_qp"
#define MAC_FRAME_SIZE 4096
#define MAC_QUEUE_FRAMES 4095

#define MAC_GET_NUMBER _IO('m', 1)
#define MAC_CONNECT _IO('m', 2) /* to the QP with this number */
#define MAC_GRANT _IO('m', 3) /* posts this many frames, each of which is a credit */

struct mac_frame {
	__u8 start;
	__u8 end;
	__u8 damaged;
	__u8 data[MAC_FRAME_SIZE];
};

#endif
