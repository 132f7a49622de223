// SPDX-License-Identifier: GPL-2.0
/* One rank of an MPI job. Sums arrays of each given size in bytes, and checks every element. */
#include <err.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static void sum_and_check(int count, long rank, long ranks)
{
	long *values = calloc(count, sizeof(*values));

	if (!values)
		err(1, "calloc");
	for (int i = 0; i < count; i++)
		values[i] = (i + 1) * (rank + 1);
	MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
	for (int i = 0; i < count; i++) {
		if (values[i] != (i + 1) * ranks * (ranks + 1) / 2)
			errx(1, "rank %ld has a wrong sum at %d of %d", rank, i, count);
	}
	free(values);
}

int main(int argc, char **argv)
{
	char host[MPI_MAX_PROCESSOR_NAME];
	int rank, ranks, length;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	for (int i = 1; i < argc; i++)
		sum_and_check(atoi(argv[i]) / sizeof(long), rank, ranks);
	MPI_Get_processor_name(host, &length);
	printf("correct on %s, one of %d\n", host, ranks);
	return MPI_Finalize();
}
