"""Interviews: a log of events, from which questions, recommendations and stop rules are derived.

How the answer to a question becomes a cut on the weights:

1. `interview.Interview.tell` appends an `Answered` event to the log.
2. `log.history.History.of` replays the log, and `Answered.apply` adds a `Preferred` statement.
3. `log.answers.Preferred.observation` makes the cut, w . (worse - better) <= margin, through `Cut.of_pairs`.
4. `state.InterviewState` builds a `belief.weights.Belief`, which intersects the cuts and updates the posterior.

`results/` then recommends an option, and `questions/` chooses the next question or stops.
"""
