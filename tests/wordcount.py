"""The job that most tests run."""


def mapper(offset, line):
    for word in line.split():
        yield word, 1


def reducer(word, counts):
    yield word, sum(counts)


def as_dict(result):
    return dict(zip(result.df["key"], result.df["value"], strict=True))
