// SPDX-License-Identifier: GPL-2.0
/* tbv-ud sends and checks UD messages. It needs no connection, so it outlasts a pulled cable. */
#include <stdio.h>
#include <stdlib.h>

#include "ud.h"

static const char usage[] =
	"usage: tbv-ud receive COUNT [GROUP]         print the QP's number, and check messages\n"
	"       tbv-ud send QPS COUNT ADDRESS/QP...  COUNT from each QP to each destination\n"
	"       tbv-ud change CHANGE ADDRESS/QP      drain, bad-request, error, reset or destroy\n"
	"       tbv-ud try ADDRESS                   print how RTR and a new handle fare\n"
	"       tbv-ud old ADDRESS/QP                send one as rdma-core did before 38\n";

struct device device;

void report_failure(const char *message)
{
	printf("FAILED: %s\n", message);
	exit(1);
}

int main(int argc, char **argv)
{
	const char *command = argc > 2 ? argv[1] : "";

	setlinebuf(stdout);
	device_open(&device, "tbv0");
	if (!strcmp(command, "receive"))
		stream_receive(atoi(argv[2]), argv[3]);
	else if (!strcmp(command, "send") && argc > 4)
		stream_send(atoi(argv[2]), atoi(argv[3]), argv + 4, argc - 4);
	else if (!strcmp(command, "change") && argc == 4)
		change_state_under_load(argv[2], destination_named(argv[3]));
	else if (!strcmp(command, "try"))
		try_address(argv[2]);
	else if (!strcmp(command, "old"))
		send_as_old_provider(argv[2]);
	else
		return fputs(usage, stderr), 2;
	return 0;
}
