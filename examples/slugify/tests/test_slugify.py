import unittest

from slugify import slugify


class Words(unittest.TestCase):
    def test_words_are_lower_case_and_joined_by_one_hyphen(self):
        self.assertEqual(slugify("  Hello,   World! "), "hello-world")

    def test_digits_stay(self):
        self.assertEqual(slugify("Top 10 of 2030"), "top-10-of-2030")


class Accents(unittest.TestCase):
    def test_accents_are_dropped(self):
        self.assertEqual(slugify("Crème brûlée"), "creme-brulee")


class Limit(unittest.TestCase):
    def test_the_cut_falls_between_words(self):
        self.assertEqual(slugify("one two three", limit=9), "one-two")

    def test_a_single_long_word_is_cut(self):
        self.assertEqual(slugify("Extraordinary", limit=5), "extra")
