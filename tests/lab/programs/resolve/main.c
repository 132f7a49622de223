// SPDX-License-Identifier: GPL-2.0
/*
 * tbv-resolve NAME prints the name's address, or getaddrinfo's error.
 * tbv-resolve NAME ROUNDS also looks it up that often on many threads, and with every size of
 * buffer. It fails if an answer differs, or if memory or a file is left behind.
 */
#include <arpa/inet.h>
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <malloc.h>
#include <netdb.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/check.h"

#define THREADS 4
#define STACK_SIZE (64 * 1024)
#define GUARD 0x5a

static const char *name;
static struct in_addr expected;
static long rounds;

void report_failure(const char *message)
{
	errx(1, "%s", message);
}

static int resolve(struct in_addr *address)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	struct addrinfo *found;
	int error = getaddrinfo(name, NULL, &hints, &found);

	if (error)
		return error;
	if (found->ai_family != AF_INET || found->ai_next)
		fail("the answer is not one IPv4 address");
	*address = ((struct sockaddr_in *)found->ai_addr)->sin_addr;
	freeaddrinfo(found);
	return 0;
}

static void *resolve_often(void *unused)
{
	struct in_addr address;

	for (long i = 0; i < rounds; i++) {
		if (resolve(&address) || address.s_addr != expected.s_addr)
			fail("round %ld got another answer", i);
	}
	return unused;
}

static void run_threads(void)
{
	pthread_t threads[THREADS];
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, STACK_SIZE);
	for (int i = 0; i < THREADS; i++) {
		if (pthread_create(&threads[i], &small, resolve_often, NULL))
			fail("cannot start a thread");
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	pthread_attr_destroy(&small);
}

/* The buffer starts at an odd address. */
static void grow_buffer(void)
{
	struct hostent host, *found = NULL;
	int error = ERANGE, host_error;
	char room[2048];

	for (size_t size = 0; error == ERANGE && size < sizeof(room) - 1; size += 7) {
		memset(room, GUARD, sizeof(room));
		error = gethostbyname_r(name, &host, room + 1, size, &found, &host_error);
		for (size_t i = size + 1; i < sizeof(room); i++) {
			if (room[i] != GUARD)
				fail("a buffer of %zu bytes was overrun", size);
		}
	}
	if (!found || strcmp(host.h_name, name) || host.h_aliases[0] || host.h_addr_list[1] ||
	    memcmp(host.h_addr_list[0], &expected, sizeof(expected)))
		fail("gethostbyname_r gave another answer, with error %d", error);
}

static size_t open_files(void)
{
	DIR *listing = opendir("/proc/self/fd");
	size_t count = 0;

	if (!listing)
		err(1, "/proc/self/fd");
	while (readdir(listing))
		count++;
	closedir(listing);
	return count;
}

static void strain(void)
{
	size_t files, bytes;

	grow_buffer();
	/* The C library's caches fill in the first run. */
	run_threads();
	resolve_often(NULL);
	files = open_files();
	bytes = mallinfo2().uordblks;
	resolve_often(NULL);
	if (mallinfo2().uordblks >= bytes + rounds * sizeof(long))
		fail("%zu bytes leaked", mallinfo2().uordblks - bytes);
	if (open_files() != files)
		fail("files were left open");
}

int main(int argc, char **argv)
{
	int error;

	if (argc < 2)
		errx(2, "usage: tbv-resolve NAME [ROUNDS]");
	name = argv[1];
	rounds = argc > 2 ? strtol(argv[2], NULL, 10) : 0;

	error = resolve(&expected);
	puts(error ? gai_strerror(error) : inet_ntoa(expected));
	if (rounds && !error)
		strain();
	return 0;
}
