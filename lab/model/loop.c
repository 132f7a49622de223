// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "loop.h"

#define NEVER UINT64_MAX
#define MAX_EVENTS 64

static int epoll_fd;
static struct watch timer;
static uint64_t armed_ns = NEVER;
static uint64_t wanted_ns = NEVER;
static bool at_once;

static void add(struct watch *watch, uint32_t events)
{
	struct epoll_event event = { .events = events, .data.ptr = watch };

	if (epoll_ctl(epoll_fd, EPOLL_CTL_ADD, watch->fd, &event))
		err(1, "epoll_ctl");
}

static void timer_fired(struct watch *watch)
{
	(void)watch;
	armed_ns = NEVER;
}

void loop_init(void)
{
	/* The default slack would add 50 us to an interrupt throttle. */
	prctl(PR_SET_TIMERSLACK, 1);
	epoll_fd = epoll_create1(0);
	timer = (struct watch){ timerfd_create(CLOCK_MONOTONIC, 0), timer_fired };
	if (epoll_fd < 0 || timer.fd < 0)
		err(1, "cannot set up the event loop");
	/* Edge-triggered, so that an expiry needs no read. */
	add(&timer, EPOLLIN | EPOLLET);
}

void loop_add(struct watch *watch)
{
	add(watch, EPOLLIN);
}

void loop_close(struct watch *watch)
{
	close(watch->fd);
	watch->fd = -1;
}

void loop_listen(struct watch *watch, const char *dir, const char *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int room = sizeof(address.sun_path);

	if (snprintf(address.sun_path, room, "%s/%s.sock", dir, name) >= room)
		errx(1, "%s/%s.sock: a socket's path has at most %d bytes", dir, name, room - 1);
	unlink(address.sun_path);
	watch->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
	if (watch->fd < 0 || bind(watch->fd, (struct sockaddr *)&address, sizeof(address)) ||
	    listen(watch->fd, SOMAXCONN))
		err(1, "cannot listen on %s", address.sun_path);
	loop_add(watch);
}

uint64_t loop_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

void loop_wake_at(uint64_t time_ns)
{
	if (time_ns < wanted_ns)
		wanted_ns = time_ns;
}

void loop_wake_at_once(void)
{
	at_once = true;
}

/* A timer that is no longer wanted is left to fire: that is cheaper than cancelling it. */
static void arm_timer(void)
{
	struct itimerspec when = { 0 };

	if (wanted_ns >= armed_ns)
		return;
	when.it_value.tv_sec = (time_t)(wanted_ns / NS_PER_SECOND);
	when.it_value.tv_nsec = (long)(wanted_ns % NS_PER_SECOND);
	if (timerfd_settime(timer.fd, TFD_TIMER_ABSTIME, &when, NULL))
		err(1, "timerfd_settime");
	armed_ns = wanted_ns;
}

void loop_wait(void)
{
	struct epoll_event events[MAX_EVENTS];
	int count;

	arm_timer();
	count = epoll_wait(epoll_fd, events, MAX_EVENTS, at_once ? 0 : -1);
	if (count < 0 && errno != EINTR)
		err(1, "epoll_wait");
	wanted_ns = NEVER;
	at_once = false;
	for (int i = 0; i < count; i++) {
		struct watch *watch = events[i].data.ptr;

		if (watch->fd >= 0)
			watch->readable(watch);
	}
}
