from live import auvdiag


def test_it_times_both_papers_networks_and_each_kind_of_diagnosis():
    rows = auvdiag("bench", "--no-daemon").stdout.splitlines()
    assert [row.split(",")[0] for row in rows] == [
        "bare call",
        "bare call",
        "sim-nav",
        "sim-nav",
        "sim-thruster",
    ]
    assert all(float(row[46:].split()[0]) > 0 for row in rows)
