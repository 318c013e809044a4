from itertools import count, islice

from spamnb import parallel


def test_workers_read_only_a_little_ahead_of_whoever_takes_their_results():
    numbers = count()
    results = parallel.run(abs, numbers, 2)
    assert list(islice(results, 50)) == list(range(50))
    results.close()
    assert next(numbers) < 70
