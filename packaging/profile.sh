# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# Lets Open MPI use RDMA on tbv0, through UCX. Left alone, it uses TCP on all but Mellanox devices.
# A build without UCX runs as before, and with no cable UCX does without RDMA.

# The environment would win over a choice in these files. `pml = ^ucx` is Debian's own.
if ! grep -hs '^[[:space:]]*pml' "${HOME-}/.openmpi/mca-params.conf" \
	/etc/openmpi*/openmpi-mca-params.conf | grep -qvx 'pml = ^ucx'; then
	# This excludes nothing, and so lifts Debian's line.
	export OMPI_MCA_pml="${OMPI_MCA_pml-^none}"
	export OMPI_MCA_pml_ucx_tls="${OMPI_MCA_pml_ucx_tls-any}"
	export OMPI_MCA_pml_ucx_devices="${OMPI_MCA_pml_ucx_devices-any}"
fi
