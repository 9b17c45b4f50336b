import math

from auvdiag.errors import AuvdiagError
from auvdiag.evaluation.folds import MAX_FOLDS, learn_from, leave_out
from auvdiag.evaluation.trials import Trial, run_trials
from auvdiag.events import NavSample
from auvdiag.learn.labels import Span
from auvdiag.learn.logs import Log
from auvdiag.models.model import load_model


def log(name, period_s=20.0, rate_hz=2, clock=(0, 90), mean_m=3.0, swing_m=1.0, **fields):
    times = [clock[0] + step / rate_hz for step in range((clock[1] - clock[0]) * rate_hz)]
    depths = [mean_m + swing_m * math.sin(math.tau * t / period_s) for t in times]
    events = [
        NavSample(values={"depth": it}, t=t, at=t - clock[0]) for t, it in zip(times, depths, strict=True)
    ]
    return Log(name, events, **fields)


def names(folds):
    return [
        ([it.name for it in fold.learnt], [[it.name for it in dive] for dive in fold.judged])
        for fold in folds
    ]


def test_two_logs_of_one_dive_leave_together_whatever_their_rates_and_offsets():
    logs = [log("tlog", clock=(30, 90)), log("other", period_s=27), log("bin", rate_hz=10, mean_m=3.2)]
    assert names(leave_out(logs)) == [(["other"], [["bin", "tlog"]]), (["bin", "tlog"], [["other"]])]


def test_dives_that_hold_one_depth_or_come_at_other_times_are_no_twins():
    steady = [log("a", swing_m=0.02), log("b", period_s=27, swing_m=0.02)]
    assert len(leave_out(steady)) == len(leave_out([log("a"), log("b", clock=(100, 190))])) == 2


def test_a_lone_dive_is_learnt_for_a_third_even_beside_a_log_from_the_deck():
    (fold,) = leave_out([log("deck", mean_m=0, swing_m=0), log("dive")])
    assert names([fold]) == [(["dive"], [["dive"], ["deck"]])]
    assert fold.learnt[0].to_s == fold.judged[0][0].from_s == 30


def test_many_dives_are_left_out_in_groups_and_each_is_judged_once():
    logs = [log(str(number), clock=(100 * number, 100 * number + 20)) for number in range(23)]
    folds = names(leave_out(logs))
    assert len(folds) == MAX_FOLDS
    assert sorted(int(name) for _, judged in folds for (name,) in judged) == list(range(23))
    assert all(len(learnt) + len(judged) == 23 and [learnt[0]] not in judged for learnt, judged in folds)


def test_the_learner_sees_only_healthy_time_within_the_part_given():
    labels = [Span(0, 10, "normal"), Span(10, 20, "leak"), Span(20, math.inf, "normal")]
    seen = learn_from([log("a", labels=labels, to_s=30)], lambda stretches: list(map(list, stretches)))
    assert [(each[0].at, each[-1].at) for each in seen] == [(0, 9.5), (20, 29.5)]


def test_a_fold_that_cannot_be_learnt_says_why_and_is_not_covered():
    def learner(stretches):
        if next(iter(stretches[0])).t:
            raise AuvdiagError("too little")
        return load_model("sim-nav")

    folds = leave_out([log("a"), log("b", clock=(100, 190))])
    (first,), (second,) = run_trials([Trial.of(fold, learner) for fold in folds])["as logged"]
    assert (first.refusal, second.refusal) == ("too little", None)
    assert first.coverage["nav"].judged_s == 0 < first.coverage["nav"].under_way_s
