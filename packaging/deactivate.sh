# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# After a removal. `modprobe -r` would unload thunderbolt too, and so cut off every dock.
if [ -S /run/udev/control ]; then
	udevadm control --reload || true
	if [ -d /sys/module/thunderbolt_ibverbs ] && ! rmmod thunderbolt_ibverbs; then
		echo "thunderbolt_ibverbs is in use, and stays loaded until the next boot." >&2
	fi
fi
