"""The two networks on chip.

`commands` checks a request and makes a transfer of it, on a path from `routes`. `links` moves the
transfers of the whole chip over their paths, in the order of time that `events` keeps, and so finds
when each is sent, lands and is answered. `landing` moves the data and the counters at those times.
"""
