"""Bayesian elicitation.

The belief is a sample of weight vectors w, shape (G, d). Shown a set S, a person picks s with probability P(s | S, w).

    EU(x)   = E[w.f(x)]
    EUS(S)  = E[sum over s in S of P(s | S, w) w.f(s)]               the utility of what is picked
    EPU(S)  = sum over s in S of max over x of E[P(s | S, w) w.f(x)]  the utility after asking S and recommending anew
    EVOI(S) = EPU(S) - max over x of EU(x)
    T(S)    = for each s in S, the x that attains that maximum
"""
