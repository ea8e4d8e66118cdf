# Spends its time in the standard library, on types for which that is not precompiled.
numbers = [(rand(Int16), rand(Float32)) for _ in 1:1_000_000]
println(length(Dict(sort(numbers))))
