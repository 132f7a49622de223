// SPDX-License-Identifier: GPL-2.0
/*
 * Process 1 of a guest. It runs the commands that arrive on a virtio serial port, and sends back
 * their output and exit status. tbvlab/frames.py describes the frames.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_JOBS 256
#define STREAMS 2
#define PIPE_BYTES 65536
#define STATUS_LAB_FAILED 125
#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNAL_BASE 128

enum kind {
	READY,
	RUN,
	SIGNAL,
	ACK,
	STDOUT,
	STDERR,
	EXIT
};

struct header {
	uint32_t job;
	uint32_t kind;
	uint32_t length;
};

struct job {
	uint32_t id;
	pid_t pid; /* 0 once reaped. What its orphans write is then discarded. */
	int pipes[STREAMS]; /* 0 once closed */
	unsigned int unacknowledged;
};

static struct job jobs[MAX_JOBS];
static int port;

static void write_all(const char *bytes, size_t length)
{
	while (length) {
		ssize_t done = write(port, bytes, length);

		if (done < 0)
			err(1, "write");
		bytes += done;
		length -= done;
	}
}

static void read_all(char *bytes, size_t length)
{
	while (length) {
		ssize_t done = read(port, bytes, length);

		if (done < 0)
			err(1, "read");
		bytes += done;
		length -= done;
	}
}

static void send_frame(uint32_t job, enum kind kind, const void *body, size_t length)
{
	struct header header = { job, kind, length };

	write_all((const char *)&header, sizeof(header));
	write_all(body, length);
}

static void send_exit(uint32_t job, uint8_t status)
{
	send_frame(job, EXIT, &status, sizeof(status));
}

static void refuse(uint32_t job, const char *reason)
{
	send_frame(job, STDERR, reason, strlen(reason));
	send_exit(job, STATUS_LAB_FAILED);
}

/* Each word ends in a NUL. */
static void execute(char *words, size_t length, int out, int error)
{
	char **argv = calloc(length + 1, sizeof(*argv));
	size_t count = 0;
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setsid();
	dup2(out, STDOUT_FILENO);
	dup2(error, STDERR_FILENO);
	if (!argv || !length)
		_exit(STATUS_CANNOT_RUN);
	for (size_t at = 0; at < length; at += strlen(words + at) + 1)
		argv[count++] = words + at;
	execvp(words, argv);
	err(errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN, "%s", words);
}

static struct job *free_job(void)
{
	for (struct job *job = jobs; job < jobs + MAX_JOBS; job++)
		if (!job->pid && !job->pipes[0] && !job->pipes[1])
			return job;
	return NULL;
}

static struct job *running_job(uint32_t id)
{
	for (struct job *job = jobs; job < jobs + MAX_JOBS; job++)
		if (job->pid && job->id == id)
			return job;
	return NULL;
}

static void start(uint32_t id, char *words, size_t length)
{
	struct job *job = free_job();
	int out[2], error[2];
	pid_t pid;

	if (!job) {
		refuse(id, "lab: too many commands at once\n");
		return;
	}
	if (pipe2(out, O_CLOEXEC) || pipe2(error, O_CLOEXEC))
		err(1, "pipe");
	pid = fork();
	if (!pid)
		execute(words, length, out[1], error[1]);
	close(out[1]);
	close(error[1]);
	fcntl(out[0], F_SETFL, O_NONBLOCK);
	fcntl(error[0], F_SETFL, O_NONBLOCK);
	*job = (struct job){ .id = id, .pid = pid < 0 ? 0 : pid, .pipes = { out[0], error[0] } };
	if (pid < 0)
		refuse(id, "lab: the guest cannot fork\n");
}

static void receive_frame(void)
{
	struct header header;
	struct job *job;
	char *body;

	read_all((char *)&header, sizeof(header));
	body = calloc(header.length + 1, 1);
	if (!body)
		err(1, "calloc");
	read_all(body, header.length);
	job = running_job(header.job);
	if (header.kind == RUN)
		start(header.job, body, header.length);
	else if (header.kind == ACK && job)
		job->unacknowledged--;
	/* A new child may not have its process group yet. */
	else if (header.kind == SIGNAL && job && kill(-job->pid, body[0]))
		kill(job->pid, body[0]);
	free(body);
}

/* One read empties a pipe. */
static void forward(struct job *job, int stream)
{
	static char bytes[PIPE_BYTES];
	ssize_t length;

	if (!job->pipes[stream])
		return;
	length = read(job->pipes[stream], bytes, sizeof(bytes));
	if (!length) {
		close(job->pipes[stream]);
		job->pipes[stream] = 0;
	} else if (length > 0 && job->pid) {
		send_frame(job->id, STDOUT + stream, bytes, length);
		job->unacknowledged++;
	}
}

static void finish(struct job *job, int status)
{
	for (int stream = 0; stream < STREAMS; stream++)
		forward(job, stream);
	if (WIFEXITED(status))
		send_exit(job->id, WEXITSTATUS(status));
	else
		send_exit(job->id, STATUS_SIGNAL_BASE + WTERMSIG(status));
	job->pid = 0;
	job->unacknowledged = 0;
}

static void reap(int signals)
{
	struct signalfd_siginfo info;
	int status;
	pid_t pid;

	if (read(signals, &info, sizeof(info)) < 0)
		err(1, "signalfd");
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
		for (struct job *job = jobs; job < jobs + MAX_JOBS; job++)
			if (job->pid == pid)
				finish(job, status);
}

static void serve(int signals)
{
	struct pollfd events[2 + MAX_JOBS * STREAMS];
	int owners[2 + MAX_JOBS * STREAMS];
	int count = 0;

	events[count++] = (struct pollfd){ .fd = port, .events = POLLIN };
	events[count++] = (struct pollfd){ .fd = signals, .events = POLLIN };
	for (int i = 0; i < MAX_JOBS * STREAMS; i++) {
		const struct job *job = &jobs[i / STREAMS];
		int fd = job->pipes[i % STREAMS];

		if (fd && !job->unacknowledged) {
			owners[count] = i;
			events[count++] = (struct pollfd){ .fd = fd, .events = POLLIN };
		}
	}
	if (poll(events, count, -1) < 0)
		return;
	for (int i = 2; i < count; i++)
		if (events[i].revents)
			forward(&jobs[owners[i] / STREAMS], owners[i] % STREAMS);
	if (events[1].revents)
		reap(signals);
	if (events[0].revents & POLLIN)
		receive_frame();
}

int main(int argc, char **argv)
{
	sigset_t children;
	int signals;

	if (argc != 2)
		errx(1, "usage: lab-agent PORT");
	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	sigprocmask(SIG_BLOCK, &children, NULL);
	signals = signalfd(-1, &children, SFD_CLOEXEC);
	port = open(argv[1], O_RDWR | O_CLOEXEC);
	if (signals < 0 || port < 0 || !freopen("/dev/null", "r", stdin))
		err(1, "%s", argv[1]);
	send_frame(0, READY, NULL, 0);
	for (;;)
		serve(signals);
}
