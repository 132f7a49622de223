# SPDX-License-Identifier: GPL-2.0
"""What the demo, the gate and the benchmark share. See docs/performance.md."""
