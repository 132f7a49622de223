// SPDX-License-Identifier: GPL-2.0
/* tbv-cases runs named cases of the verbs between two hosts, or between two processes on one. */
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "case.h"
#include "support/tcp.h"

#define TCP_PORT 18600
#define MAX_CASES 400
/* A whole case may take this many times as long as one wait. */
#define WAITS_PER_CASE 20

static struct variant {
	char name[80];
	void (*run)(void);
	int flags;
	enum ibv_qp_type type;
} variants[MAX_CASES];

static int variant_count;
static const char *current = "set-up";

void case_add(const char *file, const char *name, void (*run)(void), int flags)
{
	static const char *const types[] = {
		[IBV_QPT_RC] = "rc", [IBV_QPT_UC] = "uc", [IBV_QPT_UD] = "ud"
	};
	const char *group = basename(file);

	for (int type = IBV_QPT_RC; type <= IBV_QPT_UD; type++) {
		struct variant *variant = &variants[variant_count];

		if (!(flags & 1 << type))
			continue;
		CHECK(++variant_count < MAX_CASES);
		*variant = (struct variant){ .run = run, .flags = flags, .type = type };
		snprintf(variant->name, sizeof(variant->name), "%.*s.%s/%s",
			 (int)strcspn(group, "."), group, name, types[type]);
	}
}

void report_failure(const char *message)
{
	printf("FAILED %s: %s\n", current, message);
	exit(1);
}

static void on_alarm(int number)
{
	fail("it did not end before signal %d", number);
}

static _Noreturn void play(const struct variant *variant)
{
	bool takes_part = self.requester || !(variant->flags & SOLO);
	bool opens = takes_part && !(variant->flags & BARE);

	current = variant->name;
	if (opens)
		side_open(variant->type);
	if (takes_part)
		variant->run();
	meet();
	if (opens)
		expect_memory_intact();
	meet();
	exit(0);
}

static bool child_succeeds(pid_t child, const char *name)
{
	int status;

	CHECK(child > 0 && waitpid(child, &status, 0) == child);
	if (WIFSIGNALED(status))
		printf("FAILED %s: %s\n", name, strsignal(WTERMSIG(status)));
	return !status;
}

static _Noreturn void serve(void)
{
	int listener = tcp_listen(TCP_PORT), index;

	for (;;) {
		pid_t child;

		self.socket = tcp_accept(listener);
		tcp_receive(self.socket, &index, sizeof(index));
		CHECK(index >= 0 && index < variant_count);
		child = fork();
		if (!child) {
			alarm(self.patience * WAITS_PER_CASE);
			play(&variants[index]);
		}
		close(self.socket);
		child_succeeds(child, variants[index].name);
	}
}

static bool passes(const char *server, int index)
{
	double started = now();
	pid_t child = fork();

	if (!child) {
		alarm(self.patience * WAITS_PER_CASE);
		self.requester = true;
		self.socket = tcp_connect(server, TCP_PORT);
		tcp_send(self.socket, &index, sizeof(index));
		play(&variants[index]);
	}
	if (!child_succeeds(child, variants[index].name))
		return false;
	printf("ok %s (%.2f s)\n", variants[index].name, now() - started);
	return true;
}

static int count_failures(const char *server, const char *pattern)
{
	int matched = 0, failed = 0;

	for (int i = 0; i < variant_count; i++) {
		if (fnmatch(pattern, variants[i].name, 0))
			continue;
		matched++;
		failed += !passes(server, i);
	}
	if (!matched)
		fail("no case matches %s", pattern);
	return failed;
}

int main(int argc, char **argv)
{
	int failed = 0;

	self.patience = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	if (self.patience <= 0 || argc == 3) {
		fputs("usage: tbv-cases SECONDS                    respond, until killed\n"
		      "       tbv-cases SECONDS SERVER PATTERN...  run the cases that match\n"
		      "SECONDS is the longest wait for one completion or event. The cases:\n",
		      stderr);
		for (int i = 0; i < variant_count; i++)
			fprintf(stderr, "  %s\n", variants[i].name);
		return 2;
	}
	setlinebuf(stdout);
	signal(SIGALRM, on_alarm);
	if (argc == 2)
		serve();
	for (int i = 3; i < argc; i++)
		failed += count_failures(argv[2], argv[i]);
	return !!failed;
}
