# SPDX-License-Identifier: GPL-2.0
"""In a guest: runs rdma-core's Python tests on a device, and prints the outcome as JSON."""

import gc
import importlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest

PACKAGED = "/usr/share/doc/rdma-core/tests"


class Result(unittest.TestResult):
    def __init__(self):
        super().__init__()
        self.passed = []

    def addSuccess(self, test):
        self.passed.append(test.id())


def main():
    # Python 3.13 crashes in libibverbs when it collects the suite's objects, on any device.
    gc.disable()
    folder = tempfile.mkdtemp()
    shutil.copytree(PACKAGED, f"{folder}/tests")
    subprocess.run(["gunzip", "-r", folder], check=True)
    sys.path[:0] = [folder, f"{folder}/tests"]
    sys.argv[1:] = ["--dev", sys.argv[1], "--gid", "1"]
    importlib.import_module("args_parser").parser.parse_args()
    result = Result()
    unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module("tests")).run(result)
    failed = {test.id(): why for test, why in result.errors + result.failures}
    print("\n" + json.dumps({"passed": result.passed, "failed": failed}), flush=True)
    os._exit(0)


if __name__ == "__main__":
    main()
