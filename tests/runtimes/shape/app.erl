% outer calls middle, which calls leaf. Nearly all the time is spent in the line marked hot.
-module(app).
-export([main/0]).

leaf(0, Total) -> Total;
leaf(Count, Total) -> leaf(Count - 1, (Total * 31 + Count) rem 1000003). % hot

middle(Count) ->
    leaf(Count, 0) + 1. % calls leaf

outer(0, Total) -> Total;
outer(Rounds, Total) ->
    More = middle(20000), % calls middle
    outer(Rounds - 1, Total + More).

main() -> io:format("~p~n", [outer(5000, 0)]), halt().
