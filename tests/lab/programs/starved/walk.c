// SPDX-License-Identifier: GPL-2.0
#include "walk.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static struct {
	const char *name;
	enum shortage shortage;
	unsigned int nth;
	bool short_of_memory;
	bool injected;
} pass = { .name = "setup" };

void report_failure(const char *message)
{
	fprintf(stderr, "%s, allocation %u: %s\n", pass.name, pass.nth, message);
	exit(1);
}

static int open_setting(const char *name)
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/proc/self/%s", name);
	fd = open(path, O_RDWR);
	CHECK(fd >= 0);
	return fd;
}

static void set(const char *name, unsigned int value)
{
	int fd = open_setting(name);

	CHECK(dprintf(fd, "%u", value) > 0);
	close(fd);
}

static bool countdown_ended(void)
{
	int fd = open_setting("fail-nth");
	char digit;

	CHECK_EQUAL(read(fd, &digit, 1), 1);
	close(fd);
	return digit == '0';
}

void shortage_begin(void)
{
	set("fail-nth", pass.nth);
	set("make-it-fail", pass.shortage == LASTING);
	pass.short_of_memory = true;
}

bool shortage_end(void)
{
	if (pass.short_of_memory) {
		pass.injected = countdown_ended();
		set("make-it-fail", 0);
		set("fail-nth", 0);
		pass.short_of_memory = false;
	}
	return pass.injected;
}

void check_refusal(const char *verb, int error)
{
	if (!pass.short_of_memory || !shortage_end())
		fail("%s failed with memory to spare: %s", verb, strerror(error));
	printf("refused %s %s\n", verb, strerrorname_np(error));
}

void walk(const char *name, void (*scenario)(void), enum shortage shortage)
{
	pass.name = name;
	pass.shortage = shortage;
	pass.nth = 0;
	do {
		pass.nth++;
		scenario();
	} while (pass.injected);
	printf("injected %s %u\n", name, pass.nth - 1);
}
