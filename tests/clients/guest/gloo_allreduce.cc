// SPDX-License-Identifier: GPL-2.0
/* gloo_allreduce RANK FOLDER BYTES: one of two ranks. Sums an array, and checks every element. */
#include <err.h>
#include <gloo/allreduce_ring_chunked.h>
#include <gloo/barrier_all_to_all.h>
#include <gloo/rendezvous/context.h>
#include <gloo/rendezvous/file_store.h>
#include <gloo/transport/ibverbs/device.h>

#define RANKS 2

int main(int argc, char **argv)
{
	if (argc != 4)
		errx(2, "usage: gloo_allreduce RANK FOLDER BYTES");

	int rank = atoi(argv[1]);
	gloo::rendezvous::FileStore store(argv[2]);
	std::vector<long> values(atoi(argv[3]) / sizeof(long));
	long count = values.size();

	auto device = gloo::transport::ibverbs::CreateDevice({ "tbv0", 1, 1 });
	auto context = std::make_shared<gloo::rendezvous::Context>(rank, RANKS);

	context->connectFullMesh(store, device);
	for (long i = 0; i < count; i++)
		values[i] = (i + 1) * (rank + 1);

	gloo::AllreduceRingChunked<long> sum(context, { values.data() }, count);
	gloo::BarrierAllToAll barrier(context);

	sum.run();
	barrier.run();
	for (long i = 0; i < count; i++) {
		if (values[i] != (i + 1) * RANKS * (RANKS + 1) / 2)
			errx(1, "rank %d has a wrong sum at %ld", rank, i);
	}
	puts("correct");
	return 0;
}
