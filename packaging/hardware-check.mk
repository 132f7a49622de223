# SPDX-License-Identifier: GPL-2.0
# Runs the gate and the benchmark on this machine and PEER. See docs/performance.md.

.PHONY: hardware-check
hardware-check:
	$(PYTHON) bench/hardware_check.py --peer="$$PEER" $(ARGS)
