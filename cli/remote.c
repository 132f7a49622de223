// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "output.h"
#include "remote.h"

/* The login shell may be any. sudo cannot ask for a password, as standard input is taken. */
#define AS_ROOT "sh -c '[ \"$(id -u)\" = 0 ] || set -- sudo -n; exec \"$@\" tbverbs %s'"

void check_destination(const char *host)
{
	if (!*host || *host == '-')
		fail("'%s' is no host; give NAME or USER@NAME, as for ssh", host);
}

/* Returns 0 or an errno. */
static int start_ssh(pid_t *child, const char *host, const char *arguments, int input)
{
	char command[sizeof(AS_ROOT) + sizeof(struct phrase)];
	/* A terminal would echo the input. */
	char *const words[] = {
		"ssh",
		"-T",
		"-oConnectTimeout=20",
		"-oServerAliveInterval=10",
		"--",
		(char *)host,
		command,
		NULL,
	};
	posix_spawn_file_actions_t actions;
	int error = posix_spawn_file_actions_init(&actions);

	if (error)
		return error;
	snprintf(command, sizeof(command), AS_ROOT, arguments);
	error = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	if (!error)
		error = posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null",
							 O_WRONLY, 0);
	if (!error)
		error = posix_spawnp(child, words[0], &actions, NULL, words, environ);
	posix_spawn_file_actions_destroy(&actions);
	return error;
}

bool run_remotely(const char *host, const char *arguments, const char *input)
{
	int ends[2], error, status;
	pid_t child;

	/* Filled beforehand, so that an ssh that reads nothing cannot end us with SIGPIPE. */
	if (pipe2(ends, O_CLOEXEC) || dprintf(ends[1], "%s", input) < 0)
		err(EXIT_TROUBLE, "cannot make a pipe");
	close(ends[1]);
	error = start_ssh(&child, host, arguments, ends[0]);
	close(ends[0]);
	if (error) {
		errno = error;
		warn("cannot run ssh");
		return false;
	}
	return waitpid(child, &status, 0) == child && WIFEXITED(status) && !WEXITSTATUS(status);
}
