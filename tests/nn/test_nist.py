from tools.bench.nist import regressions


def test_levenberg_marquardt_reaches_every_certified_value(reference_data):
    problems = regressions(reference_data)
    digits = {problem.name: min(map(problem.digits, problem.starts)) for problem in problems}
    assert len(digits) == 27
    assert {name: count for name, count in digits.items() if count < 4} == {}
