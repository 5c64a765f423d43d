"""Minimax regret, computed by constraint generation between a master problem and an adversary.

Option x has features f(x) of shape (d,), utility is w.f(x), and w lies in a set W.

    best(w) = max over x of w.f(x)
    SMR(S)  = max over w in W of best(w) - max over s in S of w.f(s)     MR is the SMR of one option
    MMR(W)  = min over x of MR(x)
    WR(S)   = max over s in S of MMR(W where s is best in S)             the regret left after asking S
    T(S)    = for each s in S, the option that attains that MMR

The adversary finds a set's SMR and a witness: weights at which that regret is attained. The option that is best there
is the rival. The master finds the set with the least regret against the witnesses so far. A set's options are its
members.
"""
