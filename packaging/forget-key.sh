# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# What `tbverbs key` wrote. It goes with the module, since without it the module admits any host.
rm -f /etc/thunderbolt-ibverbs.key /etc/modprobe.d/thunderbolt-ibverbs-key.conf
