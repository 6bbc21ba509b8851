import unittest

from anagrams import group


class Group(unittest.TestCase):
    def test_words_with_the_same_letters_go_together(self):
        self.assertEqual(group(["tea", "dog", "eat", "god"]), [["tea", "eat"], ["dog", "god"]])

    def test_case_does_not_matter(self):
        self.assertEqual(group(["Listen", "silent"]), [["Listen", "silent"]])

    def test_a_repeated_letter_does(self):
        self.assertEqual(group(["lose", "loose"]), [["lose"], ["loose"]])
