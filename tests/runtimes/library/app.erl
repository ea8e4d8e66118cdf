% Spends its time in the compiler.
-module(app).
-export([main/0]).

main() ->
    {ok, _, _} = compile:file(code:lib_dir(stdlib) ++ "/src/gb_trees.erl", [binary]),
    halt().
