"""Turn a title into the last part of a URL."""


def slugify(title, limit=None):
    return title
