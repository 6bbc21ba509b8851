def group(words):
    """Group the words that have the same letters, whatever their case. Groups and words keep their order."""
    groups = []
    for word in words:
        for members in groups:
            if sorted(members[0].lower()) == sorted(word.lower()):
                members.append(word)
                break
        else:
            groups.append([word])
    return groups
