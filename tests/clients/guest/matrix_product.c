// SPDX-License-Identifier: GPL-2.0
/* Serves a CPU through llama.cpp's RPC library, or has such a server multiply two matrices. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <ggml-alloc.h>
#include <ggml-cpu.h>
#include <ggml-rpc.h>

#define SIDE 2048
#define COLUMNS 2
#define TENSORS 3

/* Small whole numbers keep the product exact, in whatever order it is summed. */
static float *fill(struct ggml_tensor *tensor)
{
	float *values = malloc(ggml_nbytes(tensor));

	if (!values)
		err(1, "malloc");
	for (int64_t i = 0; i < ggml_nelements(tensor); i++)
		values[i] = (float)(random() % 31 - 15);
	ggml_backend_tensor_set(tensor, values, 0, ggml_nbytes(tensor));
	return values;
}

static void check_product(const struct ggml_tensor *product, const float *left, const float *right)
{
	static float found[COLUMNS][SIDE];

	ggml_backend_tensor_get(product, found, 0, sizeof(found));
	for (int column = 0; column < COLUMNS; column++) {
		for (int row = 0; row < SIDE; row++) {
			float sum = 0;

			for (int i = 0; i < SIDE; i++)
				sum += left[row * SIDE + i] * right[column * SIDE + i];
			if (found[column][row] != sum)
				errx(1, "row %d, column %d is %g, not %g", row, column,
				     found[column][row], sum);
		}
	}
}

static void check_stored(const struct ggml_tensor *tensor, const float *values)
{
	static float found[SIDE * SIDE];

	ggml_backend_tensor_get(tensor, found, 0, ggml_nbytes(tensor));
	if (memcmp(found, values, ggml_nbytes(tensor)))
		errx(1, "the matrix came back changed");
}

static void multiply(const char *endpoint)
{
	struct ggml_context *context = ggml_init((struct ggml_init_params){
		.mem_size = TENSORS * ggml_tensor_overhead() + ggml_graph_overhead(),
		.no_alloc = true,
	});
	struct ggml_tensor *left = ggml_new_tensor_2d(context, GGML_TYPE_F32, SIDE, SIDE);
	struct ggml_tensor *right = ggml_new_tensor_2d(context, GGML_TYPE_F32, SIDE, COLUMNS);
	struct ggml_tensor *product = ggml_mul_mat(context, left, right);
	struct ggml_cgraph *graph = ggml_new_graph(context);
	ggml_backend_t server = ggml_backend_rpc_init(endpoint, 0);
	float *left_values, *right_values;
	ggml_backend_buffer_t memory;

	memory = server ? ggml_backend_alloc_ctx_tensors(context, server) : NULL;
	if (!memory)
		errx(1, "got no memory from %s", endpoint);
	left_values = fill(left);
	right_values = fill(right);

	ggml_build_forward_expand(graph, product);
	if (ggml_backend_graph_compute(server, graph) != GGML_STATUS_SUCCESS)
		errx(1, "the server could not compute");
	check_product(product, left_values, right_values);
	check_stored(left, left_values);
	printf("correct, with a matrix of %zu bytes\n", ggml_nbytes(left));

	free(right_values);
	free(left_values);
	ggml_backend_buffer_free(memory);
	ggml_backend_free(server);
	ggml_free(context);
}

static void serve(const char *endpoint)
{
	ggml_backend_dev_t cpu = ggml_backend_reg_dev_get(ggml_backend_cpu_reg(), 0);

	ggml_backend_rpc_start_server(endpoint, NULL, 1, 1, &cpu);
	errx(1, "cannot listen on %s", endpoint);
}

int main(int argc, char **argv)
{
	if (argc == 3 && !strcmp(argv[1], "serve"))
		serve(argv[2]);
	else if (argc == 3 && !strcmp(argv[1], "multiply"))
		multiply(argv[2]);
	else
		errx(2, "usage: %s serve|multiply ADDRESS:PORT", argv[0]);
	return 0;
}
