"""A candidate's compiler flags: `flags_test.py NVCC`."""

import sys
import tempfile
import unittest
from pathlib import Path

from cutriage._candidates.flags import Flags
from cutriage._candidates.machine import Machine, Refused, choose_architecture, listed_targets

NVCC = sys.argv.pop(1)


def sort(nvcc="", host="", link="", folder="."):
    flags = Flags(Machine(nvcc=NVCC), Path(folder))
    flags.add_for_nvcc(nvcc.split())
    flags.add_for_host(host.split())
    flags.add_for_linker(link.split())
    return flags


class Sorting(unittest.TestCase):
    def test_what_changes_the_code_is_passed_on(self):
        flags = sort(
            "-O3 -lineinfo --use_fast_math -maxrregcount 64 -Xptxas=-v,-O1 -Xcompiler -fopenmp,-DA",
            "-O2 -ffast-math -D B=1",
            "-L /anywhere -lcudart -lcublas",
        )
        self.assertTrue(flags.fast_math)
        self.assertEqual(flags.nvcc, ["--maxrregcount=64", "-Xptxas=-O1", "-Xcompiler=-fopenmp"])
        self.assertEqual((flags.cuda_macros, flags.cpp_macros), (["-DA"], ["-DB=1"]))
        self.assertEqual(
            (flags.host, flags.link, flags.errors), (["-ffast-math"], ["-lcublas"], [])
        )

    def test_what_acts_is_refused_by_name(self):
        for given in (
            {"nvcc": "-ccbin=own"},
            {"nvcc": "-Xptxas --output-file=own"},
            {"nvcc": "-DA=$(own)"},
            {"host": "-fplugin=own"},
            {"host": "@own"},
            {"link": "-Wl,-Map=own"},
        ):
            with self.subTest(given), self.assertRaisesRegex(Refused, "own.* would run a program"):
                sort(**given)

    def test_what_the_compiler_refuses_is_the_candidates_fault(self):
        self.assertIn("nvcc refuses the flag --no-such", sort("--no-such").errors[0])
        self.assertIn("g++ refuses the flag -fno-such", sort(host="-fno-such").errors[0])

    def test_a_path_outside_its_folder_is_not_read(self):
        with tempfile.TemporaryDirectory() as folder:
            own = Path(folder, "own/include").resolve()
            own.mkdir(parents=True)
            flags = sort("-Iinclude -I ..", folder=own.parent)
        self.assertEqual((flags.includes, flags.unread_includes), ([str(own)], [".."]))

    def test_the_architecture_is_the_one_that_would_run(self):
        def chosen(words, source="asm"):
            choice = choose_architecture(sort(words).targets, "90", source)
            return choice["architecture"], choice["isForeign"], choice["lacksCode"]

        self.assertEqual(chosen("-arch=native"), ("", False, False))
        self.assertEqual(chosen("-arch=sm_80"), ("80", False, False))
        self.assertEqual(chosen("-arch=compute_80 -code=sm_80"), ("80", False, True))
        self.assertEqual(chosen("-gencode=arch=compute_90a,code=sm_90a"), ("90a", False, False))
        self.assertEqual(chosen("-arch=sm_120"), ("120", True, True))
        self.assertEqual(chosen("-arch=sm_120", "portable"), ("", False, True))
        listed = listed_targets("os.environ['TORCH_CUDA_ARCH_LIST'] = '8.0+PTX;12.0a'")
        self.assertEqual(listed, [("80", "compute_80"), ("120a", "sm_120a")])


if __name__ == "__main__":
    unittest.main()
