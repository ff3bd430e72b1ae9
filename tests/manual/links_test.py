"""Each link of the manual leads somewhere, and each page can be reached."""

import unittest

from pages import ROOT, all_pages, anchors, links


class Links(unittest.TestCase):
    def test_each_leads_to_a_file_and_a_heading(self) -> None:
        broken = [
            f"{page.relative_to(ROOT)}: {file}#{anchor}"
            for page in all_pages()
            for file, anchor in links(page)
            if not file.exists() or (anchor and anchor not in anchors(file))
        ]
        self.assertFalse(broken)

    def test_the_readme_or_the_index_of_rules_lists_each_page(self) -> None:
        indexes = [ROOT / "README.md", ROOT / "docs/rules/README.md"]
        listed = {file for index in indexes for file, _ in links(index)}
        self.assertEqual(set(ROOT.glob("docs/**/*.md")) - listed, set())


unittest.main()
