# outer calls middle, which calls leaf. Nearly all the time is spent in the line marked hot.
@noinline function leaf(count)
    total = 0
    for i in 1:count total = (total * 31 + i) % 1000003 end # hot
    return total
end

@noinline function middle(count)
    total = leaf(count) # calls leaf
    return total + 1
end

@noinline function outer()
    total = 0
    for i in 1:10000
        total += middle(20000 + i) # calls middle
    end
    return total
end

println(outer())
